// SPDX-License-Identifier: GPL-2.0
// Walks a large graph of its own objects. Arguments: the mode, and the number of accounts.
'use strict';

class Account {
  constructor() {
    this.next = null;
    this.a = this.b = this.c = this.d = this.e = this.f = this.g = 0;
    this.balance = 1;
  }
}

function balanceOf(account) {
  return account.balance; // walk
}

function settle(account) {
  let sum = 0;
  for (let i = 0; i < 20000; i++) {
    sum += balanceOf(account); // walk
    account = account.next; // walk
  }
  globalThis.sink = sum;
  return account;
}

function lookUp(map, at) {
  for (let i = 0; i < 2000; i++)
    at = (Math.imul(at, 1664525) + 1013904223 + map.get(at & (map.size - 1)).a) >>> 2;
  return at;
}

function inLarge(at) {
  return lookUp(large, at);
}

function inSmall(at) {
  return lookUp(small, at);
}

function build(count) {
  const accounts = [];
  for (let i = 0; i < count; i++) {
    const other = Math.floor(Math.random() * (i + 1));
    accounts[i] = accounts[other];
    accounts[other] = new Account();
  }
  accounts.forEach((account, i) => { account.next = accounts[(i + 1) % count]; });
  return accounts;
}

const mode = process.argv[2];
const accounts = build(Number(process.argv[3]));
const large = new Map(mode === 'maps' ? accounts.entries() : []);
const small = new Map(accounts.slice(0, 64).entries());

function main() {
  let account = accounts[0], at = 1, walk = settle;
  for (let round = 0; ; round++) {
    if (round === 30)
      require('fs').writeSync(1, 'ready\n');
    if (mode === 'maps') {
      at = inSmall(inLarge(at));
      continue;
    }
    if (mode === 'churn') {
      // A new function each time, for the JIT to compile; and objects for the collector to move.
      if (round % 50 === 0)
        walk = new Function('balanceOf', `return ${settle} // ${round}`)(balanceOf);
      for (let i = 0; i < 500; i++) {
        const fresh = Object.assign(new Account(), account.next);
        account = account.next = fresh;
      }
      globalThis.garbage = new Array(10000).fill(round);
    }
    account = walk(account);
  }
}

main();
