"""A user's files are read as they are now."""

import os
import py_compile

import tron_agents
import tron_env

BOT = """
import tron_agents, steering

class Bot(tron_agents.Agent):
    def act(self, position, seat):
        return steering.WAY
"""


def test_bytecode_from_the_same_second_hides_no_edit_of_a_helper(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    helper = tmp_path / "steering.py"
    helper.write_text("WAY = 0")
    before = helper.stat()
    py_compile.compile(helper)  # as another process would
    helper.write_text("WAY = 2")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tron_agents.make(f"py:{tmp_path}/bot.py").act(tron_env.new_position(), 0) == 2
