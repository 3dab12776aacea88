import httpx
import pytest

from helpers import listening, run
from memehub_moderation.web.guard import guarded_app

BROWSER = {"Accept": "text/html"}


def site(token):
    app = guarded_app("site", token)
    app.get("/")(lambda: "inside")
    return listening(app)


@pytest.fixture
def visitor():
    with httpx.Client(headers=BROWSER, follow_redirects=True, trust_env=False) as client:
        yield client


def test_the_form_posts_the_token_and_says_when_it_is_wrong(visitor):
    with site("secret") as url:
        asking = visitor.get(url)
        assert asking.status_code == 401 and '<form method="post">' in asking.text
        assert "wrong" not in asking.text
        wrong = visitor.post(url, data={"token": "a guess"})
        assert wrong.status_code == 401 and "wrong" in wrong.text and "guess" not in wrong.text
        assert visitor.post(url, content=b"x" * 20_000).status_code == 413
        entered = visitor.post(url, data={"token": "secret"})
        assert (entered.json(), entered.url) == ("inside", url)
        assert "secret" not in entered.history[0].headers["set-cookie"]


def test_servers_on_two_ports_do_not_sign_each_other_out(visitor):
    with site("one") as first, site("two") as second:
        visitor.get(first, params={"token": "one"})
        assert visitor.get(second).status_code == 401
        visitor.post(second, data={"token": "two"})
        assert visitor.get(first).json() == visitor.get(second).json() == "inside"


@pytest.mark.parametrize("token", ["गुप्त शब्द", "密码", 'é;"a b'])
def test_a_token_may_be_in_any_script(visitor, token):
    with site(token) as url:
        bearer = {"Authorization": f"Bearer {token}".encode()}
        assert visitor.get(url, headers=bearer).json() == "inside"
        assert visitor.post(url, data={"token": token}).json() == "inside"


def test_a_token_that_no_client_can_send_is_refused_at_the_start():
    assert "line break" in run("serve", "--port", "0", "--token", "secret\n", code=2).stderr


def test_behind_tls_the_cookie_is_secure_and_the_example_uses_https(serve, sure_model):
    client = serve(sure_model, "secret")
    cases = [
        ({}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Host": "memehub.example"}, True),
        ({"Host": "localhost:8443", "Origin": "https://localhost:8443"}, True),
        ({"Host": "memehub.example", "Origin": "http://memehub.example"}, False),
    ]
    for headers, secure in cases:
        cookie = client.post("docs", data={"token": "secret"}, headers=headers).headers
        page = client.get("docs", headers=headers | {"Authorization": "Bearer secret"}).text
        assert ("Secure" in cookie["set-cookie"], ">https://" in page) == (secure, secure), headers
