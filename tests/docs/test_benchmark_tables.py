import shutil

import pytest

from benchmarks.tables import PAGE, write_rows


@pytest.mark.parametrize("table", ["engines", "calls", "stock", "growth"])
def test_a_run_replaces_only_its_own_rows(table, tmp_path):
    page = shutil.copyfile(PAGE, tmp_path / "page.md")
    write_rows(table, "first", [["1"], ["2"]], page)
    write_rows(table, "second", [["3"]], page)
    write_rows(table, "first", [["4"]], page)
    added, text = "| first | 4 |\n| second | 3 |\n", page.read_text(encoding="utf-8")
    assert added in text.partition(f"<!-- table: {table} -->")[2].partition("\n\n")[0] + "\n"
    assert text.replace(added, "") == PAGE.read_text(encoding="utf-8")
