import mimetypes
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import picture, wait_for
from store_helpers import serving


def test_real_answers_fit_the_schema(serve, model):
    import jsonschema

    client = serve(model)
    schema = client.get("openapi.json").json()
    answer = schema["paths"]["/v1/classify"]["post"]["responses"]["200"]["content"]
    files = [("files", ("a.png", picture(0, 1))), ("files", ("b.png", b""))]
    found = client.post("v1/classify", files=files, data={"explain": "1", "caption": "hi"}).json()
    shape = answer["application/json"]["schema"] | {"components": schema["components"]}
    jsonschema.validate(found, shape)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([found[0] | {"tasks": {"tone": {}}}], shape)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(serve, sure_model):
    client = serve(sure_model, "secret", decisions="decisions.sqlite")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}openapi.json"]
    command += ["--checks", f"{checks},response_schema_conformance", "--seed", "1", "-n", "30"]
    command += ["-H", "Authorization: Bearer secret", "--phases", "examples,coverage,fuzzing"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0 and "Tested: 7" in done.stdout, done.stdout + done.stderr


@pytest.mark.system
def test_an_image_can_be_tried_on_the_docs_page(serve, sure_model, phone):
    client = serve(sure_model, "secret")
    Path("a.png").write_bytes(picture(0, 1))
    phone.get(f"{client.base_url}docs")
    phone.find_element("name", "token").send_keys("secret\n")
    wait_for(lambda: phone.find_elements("name", "files"))[0].send_keys(
        str(Path("a.png").absolute())
    )
    phone.find_element("name", "caption").send_keys("go away you fool\n")
    wait_for(lambda: "tone: rude, harm" in phone.find_element("id", "verdict").text)
    assert "kind (benign)" in phone.find_element("tag name", "body").text
    loaded = phone.execute_script(
        "return performance.getEntriesByType('resource').map(x => x.name)"
    )
    assert all(name.startswith(str(client.base_url)) for name in loaded)
    assert phone.execute_script("return document.documentElement.scrollWidth") <= 375


def test_the_docs_page_says_that_a_tried_image_may_reach_the_moderators(sure_model):
    with serving(sure_model, decisions="decisions.sqlite") as client:
        assert "moderators' queue" in client.get("docs").text


def test_scripts_keep_their_type_where_the_system_calls_them_plain_text(sure_model):
    mimetypes.add_type("text/plain", ".js")
    with serving(sure_model) as client:
        assert client.get("static/docs.js").headers["content-type"].startswith("text/javascript")
