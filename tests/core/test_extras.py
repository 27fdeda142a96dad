import sys

import pytest

from bench.core.errors import BadInput
from bench.core.extras import require_extra


def test_a_missing_extra_is_named_with_the_command_that_installs_it(monkeypatch):
    require_extra("pytest", "A test")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(BadInput, match=r"^--executor needs the extra 'ray': pip install '\.\[ray\]'"):
        require_extra("ray", "--executor")
