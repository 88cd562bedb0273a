// SPDX-License-Identifier: GPL-2.0
// orders bad|fixed: a large map of nodes, a small one of the same type, and a vector of fat structs.
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <unordered_map>
#include <vector>

struct FatOrder {
	uint64_t id;
	double price = 1;
	char note[112];
	uint32_t quantity = 2;
	char address[116];
	bool open = true;
};

struct SlimOrder {
	double price = 1;
	uint32_t quantity = 2;
	bool open = true;
};

template <class Map> __attribute__((noinline)) uint64_t touch(Map &hits, uint64_t key)
{
	return ++hits[key];
}

template <class Order> __attribute__((noinline)) double total(const std::vector<Order> &orders)
{
	double sum = 0;
	for (auto &order : orders)
		if (order.open)
			sum += order.price * order.quantity;
	return sum;
}

template <class Order, class Map> void serve(Map sessions, Map tenants)
{
	std::vector<Order> orders(1000000);
	uint64_t random = 1;
	double sum = 0;

	for (uint64_t key = 0; key < 3000000; key++)
		sessions[key] = 0;
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 150000; i++) {
			random = random * 6364136223846793005ULL + 1;
			sum += touch(sessions, (random >> 20) % 3000000);
			sum += touch(tenants, (random >> 40) % 1000);
		}
		orders[round].quantity++;
		sum += total(orders);
	}
	fprintf(stderr, "%g\n", sum);
}

int main(int, char **argv)
{
	if (std::string_view(argv[1]) == "fixed")
		serve<SlimOrder>(std::vector<uint64_t>(3000000), std::vector<uint64_t>(1000));
	else
		serve<FatOrder, std::unordered_map<uint64_t, uint64_t> >({}, {});
}
