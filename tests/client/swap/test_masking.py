"""Every secret here is made up."""

import random
import string

import pytest

from verdict_client.swap.masking import HIDDEN, mask_secrets

# In two parts, so that no scanner takes this file for a leak.
PROVIDER_KEY = "sk-" + "proj-madeupmadeupmadeupmadeup"


@pytest.mark.parametrize(
    ("source", "secret"),
    [
        ('client = OpenAI("SECRET")', PROVIDER_KEY),
        ("# the old one was SECRET", "evl" + "_live_madeupmadeupmadeup"),
        ("aws = ['SECRET']", "AKIA" + "MADEUPMADEUPMADE"),
        ("use(SECRET)", "eyJ" + "madeupmadeup.eyJmadeup.signed"),
        ('OpenAI(api_key="SECRET", timeout=5)', "plainword"),
        ("password = 'SECRET'", "correct horse battery"),
        ('password = "SECRET"', r"it's \"quoted\" here"),
        ('PASSWORD: str = "SECRET"', "plainword"),
        ('var dbPassword string = "SECRET"', "plainword"),
        ('const TOKEN: &str = "SECRET";', "plainword"),
        ('apiKey := "SECRET"', "plainword"),
        ("'secret' => 'SECRET',", "plainword"),
        ("const clientSecret =\n  `SECRET`;", "plainword"),
        ('{"x-api-key": "SECRET"}', "plainword"),
        ('headers["X-Auth-Token"] = "SECRET"', "plainword"),
        ('OPENAI_KEY_2 = """SECRET"""', "plainword"),
        ('api_key=SecretStr("SECRET")', "plainword"),
        ('os.getenv("OPENAI_API_KEY", "SECRET")', "plainword"),
        ('os.getenv("OPENAI_API_KEY") or "SECRET"', "plainword"),
        ('process.env.API_KEY ?? "SECRET"', "plainword"),
        ('builder.apiKey("SECRET").build()', "plainword"),
        ('requests.get(url, auth=("ada", "SECRET"))', "plainword"),
        ("export DB_PASSWORD=SECRET\r\nrun", "p@ss(word"),
        ("API_KEY=SECRET python app.py", "plainword"),
        ("db:\n  password: SECRET # rotate it\n", "plainword"),
        ("tool --api-key SECRET --quiet", "plainword"),
        ("curl -H 'Authorization: Bearer SECRET' example.com", "abc123def"),
        ("curl -u ada:SECRET example.com", "plainword"),
        ("postgres://app:SECRET@db.example/shop", "p@ss:word"),
        ("get(https://api.example/v1?key=SECRET&q=1)", "plainword"),
        ('"Server=db;Password=SECRET;Port=1";', "plainword"),
        ("connect('SECRET')", "0a1b2c3d4e5f60718293a4b5c6d7e8f9"),
        ("connect('SECRET')", "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"),
        ("pem = '''SECRET'''\nask()", "-----BEGIN RSA PRIVATE" + " KEY-----\nmade\nup\n-----END RSA PRIVATE KEY-----"),
        ("cut off: SECRET", "-----BEGIN PRIVATE" + " KEY-----\nmade\nup"),
    ],
)
def test_a_secret_is_hidden_whole_and_nothing_else_is(source, secret):
    assert mask_secrets(source.replace("SECRET", secret)) == (source.replace("SECRET", HIDDEN), 1)


@pytest.mark.parametrize(
    "source",
    [
        'client.chat.completions.create(model="gpt-4o-mini-2024-07-18", max_tokens=1, temperature=0)',
        'model = "claude-3-5-sonnet-20241022"',
        'api_key = os.environ["OPENAI_API_KEY"]',
        'api_key=os.getenv("OPENAI_API_KEY")',
        'keywords = "refund, charge"',
        "Reply with one token: yes or no.",
        "Answer PASS or FAIL. Basic arithmetic is enough.",
        'labels = ["pass", "fail"]',
        "from support.classification.ticket_router import classifyIncomingSupportTicket",
        "https://api.example:8443/v1/chat/completions",
        "",
    ],
)
def test_what_shows_the_calls_purpose_is_kept(source):
    assert mask_secrets(source) == (source, 0)


def test_each_secret_is_counted_once():
    assert mask_secrets(f"{PROVIDER_KEY}\napi_key = '{PROVIDER_KEY}'") == (f"{HIDDEN}\napi_key = '{HIDDEN}'", 2)


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, "0123456789abcdef"])
def test_a_random_key_is_hidden_with_no_name_or_prefix_to_go_by(alphabet):
    chance = random.Random(1)
    keys = ["".join(chance.choices(alphabet, k=chance.randint(32, 64))) for _ in range(500)]
    assert [key for key in keys if key in mask_secrets(f"connect('{key}')").text] == []
