import pytest
from environments import CLEAN, DIST, Environment
from locations import BINARY, ROOT


@pytest.fixture(scope="session")
def reusing_the_build():
    """Variables with which pip packs the build under test, instead of compiling everything again."""
    if not (BINARY.parent / "build.ninja").is_file():
        pytest.skip("needs a build folder")
    return {**CLEAN, "SKBUILD_CMAKE_DEFINE": f"WARPGAUGE_BUILD_DIR={BINARY.parent}"}


@pytest.fixture(scope="session")
def empty_environment(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="session")
def wheel(request, empty_environment, tmp_path_factory):
    folder = DIST or tmp_path_factory.mktemp("wheel")
    if not DIST:
        empty_environment.pip(
            "wheel", "--no-deps", "-w", folder, ROOT, env=request.getfixturevalue("reusing_the_build")
        )
    (file,) = folder.glob("*.whl")
    return file


@pytest.fixture(scope="session")
def installed(empty_environment, wheel):
    empty_environment.pip("install", wheel)
    return empty_environment
