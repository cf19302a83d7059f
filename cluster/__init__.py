"""The Django application around the engine. Its Python modules are private: use the commands and the API."""
