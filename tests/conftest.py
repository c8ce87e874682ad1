import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, since a kernel's first call compiles it.
settings.register_profile(
    "tokenmill", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("tokenmill")

ROOT = Path(__file__).parent.parent
# Tiny tables never repay the JVM's optimising compiler.
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("TOKENMILL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the benchmark data is not in {folder}")
    return folder


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One session for all tests. `tokenmill.run` and the command line find it running, and use it."""
    from tokenmill.session import Engine

    # Executors import this checkout, and the jobs that tests define.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    conf = {"spark.driver.extraJavaOptions": QUICK_JVM}
    session = Engine("local[2]", conf, tmp_path_factory.mktemp("spark") / "spark.log").spark
    yield session
    session.stop()
