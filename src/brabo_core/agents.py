"""An agent's name, and the role and area that it tells."""


def developer_of(module: str) -> str:
    return f"dev-{module}"


def is_module_developer(agent: str) -> bool:
    return agent.startswith("dev-") and agent != "dev-lead"


def role_name(agent: str) -> str:
    return "developer" if is_module_developer(agent) else agent


def area_of(agent: str) -> str:
    if is_module_developer(agent):
        return "dev"
    return "qa" if agent.startswith("qa-") else "planning"
