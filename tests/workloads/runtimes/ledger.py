# SPDX-License-Identifier: GPL-2.0
"""Walks a large graph of its own objects. Arguments: the mode, and the number of accounts."""
import gc
import random
import sys
import threading


class Account:
    def __init__(self):
        self.next = None
        self.balance = 1


class Slotted:
    __slots__ = ("next", "balance")
    __init__ = Account.__init__


class Ledger:
    def settle(self, account):
        total = 0
        for _ in range(20000):
            total &= account.balance  # walk
            account = account.next  # walk
        return account


def look_up(table, keys):
    for key in keys:
        table[key]


def in_large(table, keys):
    look_up(table, keys)


def in_small(table, keys):
    look_up(table, keys)


def serve(mode, accounts):
    ledger, account = Ledger(), accounts[0]
    large = dict.fromkeys(range(len(accounts))) if mode == "maps" else {}
    small = dict.fromkeys(range(64))
    keys = random.choices(range(len(large)), k=len(large) // 4)
    print("ready", flush=True)
    while True:
        if mode == "maps":
            in_large(large, keys)
            in_small(small, list(range(64)) * 50)
        elif mode == "collect":
            gc.collect()
        else:
            account = ledger.settle(account)


def main(mode, count):
    gc.disable()
    accounts = [(Slotted if mode == "slots" else Account)() for _ in range(int(count))]
    random.shuffle(accounts)
    for account, following in zip(accounts, accounts[1:] + accounts[:1]):
        account.next = following
    if mode != "thread":
        serve(mode, accounts)
    threading.Thread(target=serve, args=(mode, accounts)).start()
    for _ in range(20):
        threading.Thread(target=threading.Event().wait).start()


main(*sys.argv[1:])
