"""The one list of folders that hold installed dependencies or build output."""

DEPENDENCY_FOLDERS = ("node_modules", "deps", "_build", ".venv", "venv", "__pycache__", "vendor", "target")
REPORT_FOLDER = ".brabo-qa"
REPORT_PATH = f"{REPORT_FOLDER}/junit.xml"

BASE_GITIGNORE = "".join(f"{name}/\n" for name in (*DEPENDENCY_FOLDERS, REPORT_FOLDER, "*.egg-info")) + ".env\n"
"""The first commit of a repository that Brabo initialises."""
