from pathlib import Path

from dtk.core.errors import DtkError
from dtk.inspection.facts import fact_lines
from dtk.inspection.file_facts import file_facts
from dtk.inspection.folder_facts import folder_facts
from dtk.io.files import is_special
from dtk.io.specifiers import is_specifier


def info(path: Path) -> None:
    """Describe a model, tree, graph, archive or any other of dtk's files or folders.

    PATH is a plain name, with no ark: or scp:. Every entry of a table is read, so damage is reported.

        dtk info exp/tri/final.mdl
        dtk info data/train
    """
    path = Path(path)
    if is_specifier(str(path)) and not path.exists():
        raise DtkError(f"{path}: give the file's name alone, as in {str(path).partition(':')[2]}")
    if not path.is_dir() and is_special(path):
        raise DtkError(f"{path}: a pipe or device cannot be read twice; save it as a file")
    print(*fact_lines(folder_facts(path) if path.is_dir() else file_facts(path)), sep="\n")
