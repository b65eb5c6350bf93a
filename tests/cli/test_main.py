def test_an_unknown_command_is_named(dtk):
    assert "no command 'nonsense'" in dtk("nonsense", fails=True).stderr
