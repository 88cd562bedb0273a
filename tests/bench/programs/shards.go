// SPDX-License-Identifier: GPL-2.0
// shards bad|fixed: two goroutines count in neighbouring elements of a slice.
package main

import (
	"os"
	"sync/atomic"
	"time"
)

//go:noinline
func count(shard *int64) {
	for {
		atomic.AddInt64(shard, 1)
	}
}

func main() {
	shards, other := make([]int64, 64), 1
	if os.Args[1] == "fixed" {
		other = 32
	}
	go count(&shards[0])
	go count(&shards[other])
	time.Sleep(5 * time.Second)
}
