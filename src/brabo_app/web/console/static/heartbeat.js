// A worker, as a browser slows the timers of a page that is out of sight to one a minute.

onmessage = ({ data: url }) => {
  const beat = () => fetch(url, { method: "POST" }).catch(() => {});
  beat();
  setInterval(beat, 10_000);
};
