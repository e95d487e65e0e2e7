"""The reply language, and the lines that the system adds to a reply in it."""

import re
from collections.abc import Mapping

from brabo_core.errors import Refusal

_BCP_47 = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")
_PORTUGUESE_WORDS = frozenset({
    "ao", "com", "da", "das", "deve", "do", "dos", "e", "em", "meu", "minha", "na", "num", "numa", "os", "ou", "pela",
    "pelo", "quero", "seu", "sua", "também", "um", "uma", "você", "é",
})  # fmt: skip
_NOUNS = {  # singular: its plural, then both in Portuguese
    "business rule": ("business rules", "regra de negócio", "regras de negócio"),
    "decision": ("decisions", "decisão", "decisões"),
    "open question": ("open questions", "pergunta em aberto", "perguntas em aberto"),
    "epic": ("epics", "épico", "épicos"),
    "story": ("stories", "história", "histórias"),
    "task": ("tasks", "tarefa", "tarefas"),
    "module map": ("module maps", "mapa de módulos", "mapas de módulos"),
    "module assignment": ("module assignments", "atribuição de módulos", "atribuições de módulos"),
    "contract set": ("contract sets", "conjunto de contratos", "conjuntos de contratos"),
    "image decision": ("image decisions", "decisão de imagem", "decisões de imagem"),
    "retired rule": ("retired rules", "regra retirada", "regras retiradas"),
    "closed question": ("closed questions", "pergunta fechada", "perguntas fechadas"),
    "question form": ("question forms", "formulário de perguntas", "formulários de perguntas"),
    "story correction": ("story corrections", "correção de história", "correções de histórias"),
    "archived story": ("archived stories", "história arquivada", "histórias arquivadas"),
    "task correction": ("task corrections", "correção de tarefa", "correções de tarefas"),
    "C4 diagram": ("C4 diagrams", "diagrama C4", "diagramas C4"),
    "module routing": ("module routings", "roteamento de módulos", "roteamentos de módulos"),
    "ADR": ("ADRs", "ADR", "ADRs"),
    "RFC": ("RFCs", "RFC", "RFCs"),
    "insight": ("insights", "observação", "observações"),
    "prototype": ("prototypes", "protótipo", "protótipos"),
    "refused write": ("refused writes", "escrita recusada", "escritas recusadas"),
}


def check_language(language: str) -> str:
    """Only a code may reach the prompt, never free text."""
    if not _BCP_47.fullmatch(language):
        raise Refusal("invalid_language", f"{language!r} is not a BCP-47 language code, such as en or pt-BR.")
    return language


def language_note(language: str | None, artifacts: str | None = None) -> str:
    """Empty while no language is known. `artifacts` is the project's, when the reader's may differ."""
    if not (language := language or artifacts):
        return ""
    note = f"Reply in the language {check_language(language)}."
    if artifacts and artifacts.lower() != language.lower():
        note += f" Write what you record with tools in {check_language(artifacts)}."
    return note


def cut_line(language: str | None) -> str:
    if _is_portuguese(language):
        return "Resposta cortada pelo limite de tamanho."
    return "Response cut off by the length limit."


def credit_line(language: str | None) -> str:
    if _is_portuguese(language):
        return "O crédito no provedor do modelo acabou; recarregue e tente de novo."
    return "The credit at the model's provider has run out; top it up and try again."


def adr_headings(language: str | None) -> tuple[str, str, str, str]:
    if _is_portuguese(language):
        return "Substitui", "Contexto", "Decisão", "Consequências"
    return "Supersedes", "Context", "Decision", "Consequences"


def fill_in_remark(language: str | None) -> str:
    return "e preencha os valores" if _is_portuguese(language) else "and fill in its values"


def language_of_lines(brief: str) -> str | None:
    """The system's own lines exist in two languages, so with none chosen it only asks if the brief is Portuguese."""
    words = re.findall(r"\w+", brief.lower())
    telling = [word for word in words if word in _PORTUGUESE_WORDS or word.endswith(("ão", "ões"))]
    return "pt" if len(set(telling)) >= 3 and len(telling) * 12 >= len(words) else None


def run_heading(language: str | None) -> str:
    """The title of a README's how-to-run section."""
    return "Rodar na sua máquina" if _is_portuguese(language) else "Run it on your machine"


def recorded_line(recorded: Mapping[str, int], refused: int, language: str | None) -> str:
    """What a turn really wrote, by kind. Empty when it tried to write nothing."""
    if not recorded and not refused:
        return ""
    portuguese = _is_portuguese(language)
    counts = ", ".join(_counted(count, noun, portuguese) for noun, count in recorded.items())
    line = f"Gravado neste turno: {counts or 'nada'}" if portuguese else f"Recorded this turn: {counts or 'nothing'}"
    return f"{line}; {_counted(refused, 'refused write', portuguese)}." if refused else f"{line}."


def _counted(count: int, noun: str, portuguese: bool) -> str:
    if noun not in _NOUNS:  # a caller's own kind, whose plural cannot be guessed
        return f"{noun} ({count})"
    plural, *translated = _NOUNS[noun]
    one, many = translated if portuguese else (noun, plural)
    return f"{count} {one if count == 1 else many}"


def _is_portuguese(language: str | None) -> bool:
    return (language or "").lower().partition("-")[0] == "pt"
