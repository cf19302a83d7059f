from argparse import SUPPRESS
from typing import Any

from django.core.management import CommandError, CommandParser

from cluster.documents.apply import apply_readings
from cluster.documents.preview import edits
from cluster.formats import Reading
from cluster.management import files, rmadmin_syntax
from cluster.management.base import TreadleCommand
from cluster.management.tables import print_changes
from cluster.operations.change import Change, changing
from cluster.operations.inventory import yarn_labels
from cluster.queries.inventory.labels import node_map
from scheduler.language.errors import InputError, at


class Command(TreadleCommand):
    help = "Change labels in the syntax of `yarn rmadmin`."

    def add_arguments(self, parser: CommandParser) -> None:
        verb = parser.add_mutually_exclusive_group(required=True).add_argument
        verb("-addToClusterNodeLabels", dest="add", metavar="LABELS", help='declare "a,b(exclusive=false)"')
        verb("-removeFromClusterNodeLabels", dest="remove", metavar="LABELS", help='delete "a,b"')
        verb(
            "-replaceLabelsOnNode",
            dest="replace",
            action="store_true",
            help="give NODES exactly these labels",
        )
        verb("-loadlabels", dest="file", metavar="FILE", help="load a node.labels file")
        verb("-showLabels", dest="show", action="store_true", help="list each node's labels")
        verb("-refreshQueues", "-refreshNodes", dest="refresh", action="store_true", help=SUPPRESS)
        parser.add_argument("nodes", nargs="*", metavar="NODES", help='"n1=a,b n2:45454=c n3"')
        parser.add_argument(
            "-failOnUnknownNodes",
            dest="known_only",
            action="store_true",
            help="refuse a node that has not joined",
        )

    def handle(self, **options: Any) -> None:
        if options["refresh"]:
            raise CommandError("changes take effect at once; apply an edited file with `treadle load FILE`")
        if (options["nodes"] or options["known_only"]) and not options["replace"]:
            raise CommandError(
                "NODES and -failOnUnknownNodes go with -replaceLabelsOnNode; join labels with commas"
            )
        if options["show"]:
            for node, labels in node_map().items():
                self.stdout.write(f"{node}\t[{', '.join(labels)}]")
            return
        readings = [] if options["file"] is None else self._label_file(options["file"])
        with changing(self.admin()) as change:
            apply_readings(change, readings)
            self._edit(change, options)
        print_changes(self.console, edits(change))

    def _label_file(self, source: str) -> list[Reading]:
        (reading,) = files.read_all([source], self.note)
        if reading.document.model_fields_set - {"labels", "label_rules"}:
            raise InputError(
                f"this is not a node.labels file ({reading.kind}); use `treadle load`", reading.source
            )
        return [reading]

    def _edit(self, change: Change, options: dict[str, Any]) -> None:
        if options["add"] is not None:
            with at("-addToClusterNodeLabels"):
                yarn_labels.add_labels(change, rmadmin_syntax.declarations(options["add"]))
        elif options["remove"] is not None:
            with at("-removeFromClusterNodeLabels"):
                yarn_labels.remove_labels(change, rmadmin_syntax.names(options["remove"]))
        elif options["replace"]:
            with at("-replaceLabelsOnNode"):
                wanted = rmadmin_syntax.replacements(" ".join(options["nodes"]))
                for name in yarn_labels.replace_labels(change, wanted, known_only=options["known_only"]):
                    self.note(
                        f"Warning: {name} has not joined; it is now a node with labels and no resources"
                    )
