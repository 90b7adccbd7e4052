from bothways.platforms.contract import AdapterContract


class TestBraintrust(AdapterContract):
    pass
