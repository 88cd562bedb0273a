// SPDX-License-Identifier: GPL-2.0
// Walks a large graph of its own objects. Arguments: the mode, and the number of accounts.
import java.lang.invoke.MethodHandles;
import java.util.HashMap;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

public class Ledger {
    static class Entry {
        long balance;
    }

    static final class Account extends Entry {
        Account next;
        long a, b, c, d, e, f, g, h;
    }

    static final class Counters {
        int filler; // puts the next two in one aligned word, and so in one line
        volatile int hits, misses;
    }

    static final AtomicIntegerFieldUpdater<Counters> HITS =
            AtomicIntegerFieldUpdater.newUpdater(Counters.class, "hits");
    static final AtomicIntegerFieldUpdater<Counters> MISSES =
            AtomicIntegerFieldUpdater.newUpdater(Counters.class, "misses");
    static Account[] accounts;
    static long[] totals;
    static HashMap<Integer, Account> large = new HashMap<>(), small = new HashMap<>();
    static volatile Object garbage;
    static volatile long sink;

    static long balanceOf(Account account) {
        return account.balance; // walk
    }

    static Account settle(Account account) {
        long sum = 0;
        for (int i = 0; i < 20000; i++) { // walk
            sum += balanceOf(account); // walk
            account = account.next; // walk
        }
        sink = sum;
        return account;
    }

    static int audit(int at) {
        for (int i = 0; i < 20000; i++)
            at = (at * 1664525 + 1013904223 + (int) totals[at]) & (totals.length - 1);
        return at;
    }

    static int lookUp(HashMap<Integer, Account> map, int at) {
        for (int i = 0; i < 2000; i++)
            at = (at * 1664525 + 1013904223 + (int) map.get(at & (map.size() - 1)).a) >>> 1;
        return at;
    }

    static int inLarge(int at) {
        return lookUp(large, at);
    }

    static int inSmall(int at) {
        return lookUp(small, at);
    }

    static void build(int count) {
        java.util.Random random = new java.util.Random(1);
        accounts = new Account[count];
        for (int i = 0; i < count; i++) {
            int other = random.nextInt(i + 1);
            accounts[i] = accounts[other];
            accounts[other] = new Account();
        }
        for (int i = 0; i < count; i++)
            accounts[i].next = accounts[(i + 1) % count];
    }

    // Defines this class again, so that the JIT compiles a new settle and the old one is unloaded.
    static java.lang.reflect.Method fresh() throws Exception {
        byte[] code = Ledger.class.getResourceAsStream("Ledger$Clerk.class").readAllBytes();
        return MethodHandles.lookup().defineHiddenClass(code, true).lookupClass()
                .getDeclaredMethod("settle", Account.class);
    }

    static class Clerk {
        static Account settle(Account account) {
            long sum = 0;
            for (int i = 0; i < 200000; i++) {
                sum += account.balance;
                account = account.next;
            }
            sink = sum;
            return account;
        }
    }

    static void count() {
        Counters counters = new Counters();
        new Thread(() -> {
            for (;;)
                MISSES.incrementAndGet(counters);
        }).start();
        System.out.println("ready");
        for (;;)
            HITS.incrementAndGet(counters);
    }

    static void countAlone() {
        Counters counters = new Counters();
        new Thread(() -> {
            for (;;)
                counters.misses++;
        }).start();
        System.out.println("ready");
        for (;;)
            counters.hits++;
    }

    public static void main(String[] arguments) throws Exception {
        String mode = arguments[0];
        int count = Integer.parseInt(arguments[1]), at = 1;
        java.lang.reflect.Method clerk = null;

        if (mode.equals("count"))
            count();
        if (mode.equals("volatile"))
            countAlone();
        build(count);
        totals = new long[mode.equals("array") ? count * 16 : 1];
        for (int i = 0; mode.equals("maps") && i < count; i++) {
            large.put(i, accounts[i]);
            small.put(i & 63, accounts[i & 63]);
        }
        Account account = accounts[0];
        for (int round = 0;; round++) {
            if (round == (mode.equals("churn") ? 3 : 100))
                System.out.println("ready");
            if (mode.equals("array")) {
                at = audit(at);
            } else if (mode.equals("maps")) {
                at = inSmall(inLarge(at));
            } else if (mode.equals("churn")) {
                if (round % 8 == 0) {
                    clerk = fresh();
                    System.gc();
                }
                account = (Account) clerk.invoke(null, account);
                for (int i = 0; i < 100; i++)
                    garbage = new byte[4096];
            } else {
                account = settle(account);
            }
        }
    }
}
