"""Which queue an application goes to, and whether that queue takes it."""

from itertools import count

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from cluster.models import Queue
from cluster.operations.change import Change
from cluster.operations.inventory.queues import Tree
from cluster.operations.lookup import no_such_queue
from cluster.operations.work.submitting.mappings import Mappings
from cluster.queries.callers.access import Access, lineage
from cluster.schema.queues import DEFAULT_QUEUE, AclSpec, QueueSpec
from scheduler.language.errors import InputError
from scheduler.language.resources import Amounts, describe


class Admission:
    def __init__(self, change: Change) -> None:
        self._change, self._tree = change, Tree(change)
        self._mappings = Mappings(change.cluster.queue_mappings, self._tree)

    def queue_for(self, owner: User, named: str | None, *, restoring: bool = False) -> Queue:
        """The first mapping rule that applies wins, then the name, then the default.

        An application that an export is `restoring` was admitted long ago, so it returns even to a stopped queue.
        """
        if restoring and named and (queue := self._tree.get(named)) and not self._tree.is_parent(named):
            return queue
        if mapped := self._mappings.choose(owner, named):
            return self.enter(mapped.path, create=mapped)
        return self.enter(named or DEFAULT_QUEUE)

    def queue_for_namespace(self, owner: User, named: str | None, own: str) -> Queue:
        """For a pod. With no name and no mapping it goes to its namespace's `own` queue, which is made on need."""
        create = self._mappings.choose(owner, named)
        path = create.path if create else named or own
        if not Access(owner).is_admitted_to(path):
            raise InputError(f"the access list of {path} does not admit {owner}")
        if not (create or self._tree.get(path)):
            if path != own:
                raise no_such_queue(path)
            create = self._open_only_to([owner.username], path)
        return self.enter(path, create=create)

    def last_resort(self) -> Queue:
        """For pods that run already, and that no queue would take."""
        paths = (f"root.other-pods{f'-{number}' * bool(number)}" for number in count())
        path = next(path for path in paths if not self._mappings.is_parent(path))
        return self._tree.get(path) or self._tree.write(self._open_only_to([], path))

    def _open_only_to(self, users: list[str], path: str) -> QueueSpec:
        """Or to everyone, where that is no way round another queue's list."""
        return QueueSpec(path=path, submit_acl=AclSpec(users=users) if self._would_bypass_lists() else None)

    def enter(self, path: str, *, create: QueueSpec | None = None) -> Queue:
        """The queue, if it is a leaf that is open to whoever is acting. If it is missing, `create` is written."""
        tree, access = self._tree, self._change.access
        if not tree.get(path) and not create and path != DEFAULT_QUEUE:
            raise no_such_queue(path)
        if access and not access.may_submit_to(path):
            raise PermissionDenied(f"{access.user} may not submit to {path}")
        if self._mappings.is_parent(path):
            raise InputError(f"{path} is a parent queue; applications run in leaves")
        for each in lineage(path):
            if (above := tree.get(each)) and above.state == "stopped":
                raise InputError(f"queue {each} is stopped and takes no new applications")
        if not tree.get(path) and not create and self._would_bypass_lists():
            if not self._change.may("operate"):
                raise PermissionDenied(
                    f"name a queue that admits you: there is no {DEFAULT_QUEUE}, "
                    "and where queues have access lists only an operator opens it"
                )
            # An operator who only uses it has not opened it to others.
            return tree.write(QueueSpec(path=path, submit_acl=AclSpec()))
        return tree.get(path) or tree.write(create or QueueSpec(path=path))

    def _would_bypass_lists(self) -> bool:
        """Whether a new queue under root would be open to everyone, while some queue is not."""
        listed = set(Queue.objects.filter(submit_acl__isnull=False).values_list("path", flat=True))
        return bool(listed) and "root" not in listed

    def check_size(self, queue: Queue, size: Amounts) -> None:
        """A percentage depends on the nodes, so that is left to the rounds."""
        for path in lineage(queue.path):
            for kind, most in self._tree.ensure(path).max_container.items():
                if isinstance(most, int) and size.get(kind, 0) > most:
                    raise InputError(
                        f"the largest container of {path} has {describe({kind: most})}", "resources"
                    )
