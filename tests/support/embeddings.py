"""A server with both embedding wires, whose vectors count a text's words."""

import zlib

from brabo_adapters.contracts.provider_server import Response

MAX_CHARACTERS = 1500


def vector(text):
    counts = [0.01] * 32
    for word in text.lower().split():
        counts[zlib.crc32(word.encode()) % 32] += 1
    return counts


def answer(request):
    texts = request.json()["input"]
    if request.path.endswith("/api/embed"):
        return Response.json({"embeddings": list(map(vector, texts)), "prompt_eval_count": len(texts)})
    if not texts or not all(texts):
        return Response.json({"error": {"message": "input cannot be empty"}}, 400)
    if max(map(len, texts)) > MAX_CHARACTERS:
        return Response.json({"error": {"message": "This model's maximum context length is 512 tokens."}}, 400)
    data = [{"object": "embedding", "index": n, "embedding": vector(text)} for n, text in enumerate(texts)]
    usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
    return Response.json({"object": "list", "data": data[::-1], "model": request.json()["model"], "usage": usage})
