"""The query plans that Spark ran."""

import contextlib
import re


@contextlib.contextmanager
def recording_plans(spark, plans):
    """Adds to a list the plans of the queries in this block, and of no other test's."""
    store = spark._jsparkSession.sharedState().statusStore()

    def last_query():
        spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        count = store.executionsCount()
        return store.executionsList(count - 1, 1).head().executionId() if count else -1

    before = last_query()
    yield
    plans += [store.execution(number).get().physicalPlanDescription() for number in range(before + 1, last_query() + 1)]


def shuffled_columns(plans):
    """The names of the columns that any exchange carries."""
    inputs = (columns for plan in plans for columns in re.findall(r"\) \w*Exchange\nInput \[\d+\]: (.*)", plan))
    return {name for columns in inputs for name in re.findall(r"(\w+)#", columns)}
