from typing import Any

import yaml
from django.core.management import CommandParser

from cluster.documents.export import export
from cluster.management.base import TreadleCommand


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


class Command(TreadleCommand):
    help = "Print the cluster as a document that `load` and `simulate` accept."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON instead of YAML")

    def handle(self, **options: Any) -> None:
        if options["json"]:
            self.print_json(export())
        else:
            style: dict[str, Any] = {
                "default_flow_style": None,
                "sort_keys": False,
                "allow_unicode": True,
                "width": 120,
            }
            self.stdout.write(yaml.dump(export(), Dumper=_Dumper, **style))
