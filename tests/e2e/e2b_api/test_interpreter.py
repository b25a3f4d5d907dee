"""E2B's published code interpreter SDKs."""

import pytest
from e2b import NotFoundException, TimeoutException
from e2b_code_interpreter import Sandbox
from e2b_code_interpreter.charts import BarChart

from .front_end import PATIENT, SIZE
from .test_javascript import run_program

pytestmark = pytest.mark.usefixtures("interpreter_image")


@pytest.fixture
def box():
    return Sandbox.create(**SIZE, **PATIENT)


def test_results_come_as_text_data_and_charts(box):
    box.files.write("sales.csv", "region,amount\nnorth,120\nsouth,75\n")
    ran = box.run_code(
        "import pandas as pd; sales = pd.read_csv('sales.csv'); print('read'); sales"
    )
    assert (ran.logs.stdout, ran.execution_count) == (["read\n"], 1)
    assert ran.results[0].data == {"region": ["north", "south"], "amount": [120, 75]}
    assert len(box.run_code("pd.DataFrame({'n': range(5000)})").results[0].data["n"]) == 5000
    [shown] = box.run_code("sales.plot.bar(x='region', title='Sales');").results
    assert shown.png and isinstance(shown.chart, BarChart) and shown.chart.title == "Sales"
    assert [(bar.label, bar.value) for bar in shown.chart.elements] == [
        ("north", 120),
        ("south", 75),
    ]
    assert box.run_code("{'a': [1]}").results[0].json == {"a": [1]}
    assert box.run_code("1 / 0").error.name == "ZeroDivisionError"


@pytest.mark.full
def test_contexts_are_apart_and_a_client_that_leaves_interrupts(box):
    context = box.create_code_context(cwd="/tmp")
    assert box.list_code_contexts()[-1] == context
    where = "import os; x = 1; os.getcwd() + os.getenv('A', '')"
    assert box.run_code(where, context=context, envs={"A": "!"}).text == "/tmp!"
    assert box.run_code(where, context=context).text == "/tmp"
    assert box.run_code("x").error.name == "NameError"
    box.remove_code_context(context)
    with pytest.raises(NotFoundException):
        box.run_code("x", context=context)
    with pytest.raises(TimeoutException):
        box.run_code("x = 2; import time; time.sleep(1000)", timeout=5)
    assert box.run_code("x").text == "2"
    box.restart_code_context("python")
    assert box.run_code("x").error.name == "NameError"


def test_bash_keeps_its_state(box):
    box.run_code("cd /tmp; KEPT=$A", language="bash", envs={"A": "it's $(one)"})
    said = box.run_code('echo "$PWD $KEPT ${A-gone}"', language="bash").logs.stdout
    assert "".join(said) == "/tmp it's $(one) gone\n"


def test_the_javascript_sdk_runs_code(box, variables):
    assert run_program("interpreter.ts", variables | {"SANDBOX": box.sandbox_id}) == 0
