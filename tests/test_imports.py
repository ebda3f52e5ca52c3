"""`lint-imports` forbids circles, lazy imports included. It cannot see an import by a string."""

import ast

from glimt.runtime.source import PACKAGE_FOLDER


def imports_glimt_by_string(node):
    if not isinstance(node, ast.Call) or not node.args:
        return False
    is_import = ast.unparse(node.func).split(".")[-1] in ("import_module", "__import__")
    name = node.args[0]
    return is_import and not (isinstance(name, ast.Constant) and name.value[:5] != "glimt")


def test_only_the_two_entry_points_import_glimt_by_a_string():
    found = {
        path.relative_to(PACKAGE_FOLDER).as_posix()
        for path in PACKAGE_FOLDER.rglob("*.py")
        if any(map(imports_glimt_by_string, ast.walk(ast.parse(path.read_text("utf-8")))))
    }
    assert found == {"_old_names.py", "cli/main.py"}
