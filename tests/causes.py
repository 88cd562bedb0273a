"""What a report must say about each case of tests/workloads/causes.c."""
import contextlib
import dataclasses
import os
import pathlib

import support


@dataclasses.dataclass
class Fault:
    cause: str
    functions: str  # any of them will do
    words: tuple = ()  # of its data, evidence and fix
    also: str = ""  # other causes that are true of it

    def found_in(self, report):
        return [each for each in report["causes"] if each["cause"] == self.cause
                and any(name in (each["caller"] or "") for name in self.functions.split(" "))]

    def is_explained_by(self, report):
        return any(all(word in f"{each['data']} {each['evidence']} {each['fix']}"
                       for word in self.words) for each in self.found_in(report))

    def false_causes(self, report):
        return {each["cause"] for each in report["causes"]} - {self.cause, *self.also.split()}


FAULTS = {
    "atomic_neighbours": Fault("false-sharing", "count_event", ("counters[0]", "counters[1]")),
    "plain_store_neighbours": Fault("false-sharing", "tally_samples", ("tallies[0]", "tallies[1]")),
    "readmostly_beside_counter": Fault("false-sharing", "within_limit",
                                       ("Writes to quota.issued", "quota.limit")),
    "spinlock_beside_data": Fault("false-sharing", "spin_lock update_ledger",
                                  ("ledger.lock", "ledger.accounts"), also="true-sharing"),
    "four_counters": Fault("false-sharing", "count_requests",
                           (".reads", ".writes", ".hits", ".misses")),
    "shared_refcount": Fault("true-sharing", "add_reference", ("dictionary.refs",)),
    "small_pages": Fault("translation", "probe_table", ("4 KiB pages", "MADV_HUGEPAGE"),
                         also="random-access dependent-loads"),
    "power_of_two_stride": Fault("set-conflict", "append_rows", ("16 KiB", "columns")),
    "aligned_headers": Fault("set-conflict", "walk_headers", ("64 KiB",)),
    "straddling_field": Fault("split-access", "note_sent", ("connection.sent",)),
    "column_walk": Fault("sparse-lines", "largest_by_columns", ("40,040", "loops")),
    "fat_struct_scan": Fault("sparse-lines", "count_due_records",
                             ("192", "struct entity", "entity.due", "array of its own")),
    "list_chase": Fault("dependent-loads", "sum_list", ("struct item",), also="translation"),
    "hash_lookups": Fault("random-access", "look_up_keys"),
    "needless_copy": Fault("bandwidth", "stage_frame", ("copy",)),
    "malloc_trim_storm": Fault("fault-storm", "fill_message", ("trim_threshold",)),
    "mmap_per_request": Fault("fault-storm", "fill_message", ("reuse",)),
    "purged_arena": Fault("fault-storm", "fill_message", ("reuse",)),
}
HEALTHY = ["healthy_compute", "healthy_moving_window", "healthy_unaligned", "healthy_few_rows",
           "healthy_growth"]


def favour():
    """Both threads must run at once. Where sessions are scheduled as groups, nice is not enough."""
    os.setsid()
    os.nice(-20)
    with contextlib.suppress(OSError):
        pathlib.Path("/proc/self/autogroup").write_text("-8")


def report_on(case, version, seconds, *options):
    return support.report(*options, "--", support.workload("causes"), case, version, seconds,
                          preexec_fn=favour)
