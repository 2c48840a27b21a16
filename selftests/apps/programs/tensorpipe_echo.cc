// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sends tensors to a server that returns them, over the uv transport and one
// channel, and compares. The roles "echo" and "time" do that against the clock.
//
// usage: tensorpipe-echo serve|call|echo|time basic|mpt OWN_ADDRESS SERVER:PORT

#include <algorithm>
#include <cassert>
#include <chrono>
#include <future>
#include <iostream>
#include <random>

#include <tensorpipe/tensorpipe.h>

namespace tp = tensorpipe;
using Tensor = std::vector<uint32_t>;

static const size_t lengths[] = { 1, 1000, 100001, 1 << 20 };

// Starts an operation and waits for its callback, which may bring one value.
template <typename... Value, typename Start> static auto await(Start start)
{
	auto done = std::make_shared<std::promise<std::tuple<Value...> > >();

	start([done](const tp::Error &error, Value... value) {
		if (error) {
			std::cerr << error.what() << std::endl;
			std::_Exit(1);
		}
		done->set_value({ std::move(value)... });
	});
	return done->get_future().get();
}

static void send(tp::Pipe &pipe, Tensor &tensor)
{
	tp::Message message;

	message.tensors.push_back({ tp::CpuBuffer{ tensor.data() },
				    tensor.size() * sizeof(tensor[0]),
				    tp::Device(tp::kCpuDeviceType, 0) });
	await([&](auto done) { pipe.write(message, done); });
}

static Tensor receive(tp::Pipe &pipe)
{
	auto [descriptor] = await<tp::Descriptor>(
		[&](auto done) { pipe.readDescriptor(done); });
	Tensor tensor(descriptor.tensors.at(0).length / sizeof(uint32_t));
	tp::Allocation allocation;

	allocation.tensors.push_back({ tp::CpuBuffer{ tensor.data() } });
	await([&](auto done) { pipe.read(allocation, done); });
	return tensor;
}

static std::shared_ptr<tp::channel::Context> multiplexed(const char *address)
{
	std::vector<std::shared_ptr<tp::transport::Context> > lanes;
	std::vector<std::shared_ptr<tp::transport::Listener> > listeners;

	for (int i = 0; i < 3; i++) {
		lanes.push_back(tp::transport::uv::create());
		listeners.push_back(lanes.back()->listen(address));
	}
	return tp::channel::mpt::create(lanes, listeners);
}

// Returns tensors up to the first of the @last length.
static void serve(tp::Context &context, const std::string &url, size_t last)
{
	auto listener = context.listen({ url });
	auto [pipe] = await<std::shared_ptr<tp::Pipe> >(
		[&](auto done) { listener->accept(done); });
	std::promise<void> closed;

	for (Tensor tensor; tensor.size() != last;) {
		tensor = receive(*pipe);
		send(*pipe, tensor);
	}
	// Closing first would abort the client's last read.
	pipe->readDescriptor([&](auto &, auto) { closed.set_value(); });
	closed.get_future().wait();
	context.join();
}

static void call(tp::Context &context, const std::string &url)
{
	auto pipe = context.connect(url);
	std::mt19937 random;

	for (size_t length : lengths) {
		Tensor tensor(length);

		std::generate(tensor.begin(), tensor.end(), std::ref(random));
		send(*pipe, tensor);
		assert(receive(*pipe) == tensor);
	}
	context.join();
}

static double rate(tp::Pipe &pipe, size_t length, double seconds)
{
	auto start = std::chrono::steady_clock::now();
	std::chrono::duration<double> took{};
	Tensor tensor(length);
	int count = 0;

	for (; took.count() < seconds; count++) {
		send(pipe, tensor);
		assert(receive(pipe).size() == length);
		took = std::chrono::steady_clock::now() - start;
	}
	return count / took.count();
}

static void race(tp::Context &context, const std::string &url)
{
	auto pipe = context.connect(url);
	Tensor last(1);

	for (auto [name, length] :
	     { std::pair{ "64 B", 16 }, std::pair{ "1 MiB", 1 << 18 } }) {
		rate(*pipe, length, 0.3);
		std::cout << "echoes of " << name << ": "
			  << rate(*pipe, length, 1) << std::endl;
	}
	send(*pipe, last);
	receive(*pipe);
	context.join();
}

int main(int argc, char **argv)
{
	assert(argc == 5);
	const std::string role = argv[1], channel = argv[2];
	const std::string url = std::string("uv://") + argv[4];
	tp::Context context;

	context.registerTransport(0, "uv", tp::transport::uv::create());
	context.registerChannel(0, channel,
				channel == "mpt" ? multiplexed(argv[3]) :
						   tp::channel::basic::create());
	if (role == "serve")
		serve(context, url, *std::rbegin(lengths));
	else if (role == "echo")
		serve(context, url, 1);
	else
		(role == "call" ? call : race)(context, url);
}
