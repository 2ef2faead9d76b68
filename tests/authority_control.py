import requests


class AuthorityControl:
    """The simulator's control API."""

    def __init__(self, simulator):
        self.simulator = simulator
        self.session = requests.Session()
        self.session.trust_env = False

    def call(self, method, path, **options):
        response = self.session.request(method, self.simulator.control_url + path, timeout=120, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def get(self, path, **query):
        return self.call("GET", path, params=query)

    def post(self, path, **body):
        return self.call("POST", path, json=body)

    def fault(self, service, fault, **options):
        self.post("/faults", service=service, fault=fault, **options)

    def clear_faults(self):
        self.call("DELETE", "/faults")

    def documents(self, company, status=None):
        """What the authority holds for that issuer."""
        return [row for row in self.get("/documents", cnpj=company.tax_id) if status in (None, row["status"])]

    def answers(self, code):
        """How often that status code has been given, in this whole run."""
        return self.get("/stats")["answers"].get(str(code), 0)
