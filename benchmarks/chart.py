"""The figures as one SVG of small bar charts, each on its own scale."""

from xml.sax.saxutils import escape

COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, BAR_LEFT, BAR_WIDTH, ROW = 2, 420, 150, 115, 240, 18
COLOURS = {"brabo": "#1a7f64", "bare-cached": "#c9ccd1"}
NAMES = {"brabo": "Brabo", "bare-cached": "floor"}


def draw(panels, path):
    width, height = COLUMNS * PANEL_WIDTH, -(-len(panels) // COLUMNS) * PANEL_HEIGHT + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12" fill="#24292f">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for index, (title, figures) in enumerate(panels.items()):
        left, top = index % COLUMNS * PANEL_WIDTH + 10, index // COLUMNS * PANEL_HEIGHT + 22
        parts.append(f'<text x="{left}" y="{top}" font-weight="bold">{escape(title)} (less is better)</text>')
        for row, (name, figure) in enumerate(sorted(figures.items(), key=lambda each: each[1]), 1):
            y, length = top + row * ROW, BAR_WIDTH * figure / max(figures.values())
            colour = COLOURS.get(name, "#7d8590")
            parts += [
                f'<text x="{left}" y="{y}">{NAMES.get(name, name)}</text>',
                f'<rect x="{left + BAR_LEFT}" y="{y - 11}" width="{length:.1f}" height="13" fill="{colour}"/>',
                f'<text x="{left + BAR_LEFT + length + 5:.1f}" y="{y}">{figure:.{0 if figure >= 100 else 2}f}</text>',
            ]
    path.write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")
