from dtk.cli import catalogue
from dtk.cli.reference import reference


def test_the_reference_has_every_command_with_its_options():
    page = reference()
    assert all(f"### {name}\n" in page for name in catalogue.command_files())
    assert "--shard I/N" in page
