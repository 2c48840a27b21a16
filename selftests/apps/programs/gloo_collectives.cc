// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// One rank of an allreduce, a broadcast and a barrier, with every word checked.
//
// usage: gloo-collectives OWN_ADDRESS STORE_DIRECTORY RANK RANKS

#include <cassert>
#include <vector>

#include <gloo/allreduce.h>
#include <gloo/barrier.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

using Context = std::shared_ptr<gloo::Context>;
using Words = std::vector<uint64_t>;

static Words multiples(size_t count, uint64_t factor)
{
	Words words(count);

	for (size_t i = 0; i < count; i++)
		words[i] = (i + 1) * 0x9e3779b97f4a7c15 * factor;
	return words;
}

static void allreduce(const Context &context, size_t count)
{
	void (*sum)(void *, const void *, const void *, size_t) =
		gloo::sum<uint64_t>;
	Words words = multiples(count, context->rank + 1);
	gloo::AllreduceOptions options(context);

	options.setOutput(words.data(), count);
	options.setReduceFunction(sum);
	gloo::allreduce(options);
	assert(words ==
	       multiples(count, context->size * (context->size + 1) / 2));
}

static void broadcast(const Context &context, size_t count, int root)
{
	Words words = multiples(count, context->rank + 1);
	gloo::BroadcastOptions options(context);

	options.setOutput(words.data(), count);
	options.setRoot(root);
	gloo::broadcast(options);
	assert(words == multiples(count, root + 1));
}

int main(int argc, char **argv)
{
	assert(argc == 5);
	auto context = std::make_shared<gloo::rendezvous::Context>(
		std::stoi(argv[3]), std::stoi(argv[4]));
	auto device = gloo::transport::tcp::CreateDevice(argv[1]);
	gloo::rendezvous::FileStore store(argv[2]);

	context->setTimeout(std::chrono::minutes(2));
	context->connectFullMesh(store, device);
	for (size_t count : { 1, 1000, 1 << 18 }) {
		gloo::BarrierOptions barrier(context);

		allreduce(context, count);
		broadcast(context, count, 0);
		broadcast(context, count, context->size - 1);
		gloo::barrier(barrier);
	}
}
