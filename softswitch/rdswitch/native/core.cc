// The C interface that rdswitch.core calls. Python has checked every argument.
#include <algorithm>
#include <cstring>
#include <exception>
#include <mutex>
#include <string>

#include "mutex.h"
#include "pump.h"
#include "switch.h"

namespace rdswitch {

struct Core {
  Core(u64 seed, i64 now_ns) : target(seed, now_ns), pump(target, mutex) {}

  Mutex mutex;
  Switch target;
  Pump pump;
  Packet::Ptr taken;  // keeps the bytes that rd_take_sent last lent out
};

// Returns null, or why it failed.
template <class Action>
const char* attempt(Action action) {
  static thread_local std::string error;
  try {
    action();
    return nullptr;
  } catch (const std::exception& failure) {
    error = failure.what();
    return error.c_str();
  }
}

struct Departure {
  i64 port;
  i64 start_ns;
  i64 end_ns;
  i64 size;
};

#pragma GCC visibility push(default)
extern "C" {

Core* rd_create(u64 seed, i64 now_ns) { return new Core(seed, now_ns); }

void rd_destroy(Core* core) { delete core; }

// Ports are set up before any frame moves, so these take no lock.

void rd_add_port(Core* core, u32 number, int peer, const Line* line, i64 delay_ns, double loss) {
  Port& port = core->target.add_port(number);
  port.peer = peer;
  port.cable.line = *line;
  port.cable.delay_ns = delay_ns;
  port.cable.loss = loss;
}

void rd_delay_flow(Core* core, u32 number, u32 flow_port, i64 delay_ns) {
  core->target.port(number).cable.flow_delays_ns[static_cast<u16>(flow_port)] = delay_ns;
}

void rd_set_queues(Core* core, u32 number, const Line* shaper, const QueueSettings* queues,
                   int fifo) {
  const std::scoped_lock lock(core->mutex);
  core->target.port(number).scheduler.configure(*shaper, queues, fifo != 0, core->target.now_ns());
}

void rd_read_queues(Core* core, u32 number, u64* out) {
  const std::scoped_lock lock(core->mutex);
  for (u32 i = 0; i < Scheduler::kQueues; ++i) {
    const Queue& queue = core->target.port(number).scheduler.queue(i);
    *out++ = queue.dropped_packets;
    *out++ = queue.backlog_bytes;
  }
}

const char* rd_load(Core* core, const char* library) {
  const std::scoped_lock lock(core->mutex);
  return attempt([&] { core->target.load(library); });
}

void rd_add_table(Core* core, u32 exact_words, u32 key_words, u32 result_words) {
  const std::scoped_lock lock(core->mutex);
  core->target.pipeline().tables.emplace_back(exact_words, key_words, result_words);
}

void rd_start(Core* core) {
  const std::scoped_lock lock(core->mutex);
  core->target.start();
}

void rd_put_row(Core* core, u32 table, const u64* row) {
  const std::scoped_lock lock(core->mutex);
  core->target.pipeline().tables[table].put(row);
}

void rd_erase_row(Core* core, u32 table, const u64* row) {
  const std::scoped_lock lock(core->mutex);
  core->target.pipeline().tables[table].erase(row);
}

void rd_set_default(Core* core, u32 table, const u64* result) {
  const std::scoped_lock lock(core->mutex);
  core->target.pipeline().tables[table].set_default(result);
}

void rd_set_group(Core* core, u32 group, const Replica* replicas, u32 count) {
  const std::scoped_lock lock(core->mutex);
  core->target.pipeline().groups[group].assign(replicas, replicas + count);
}

void rd_read_counters(Core* core, const u64* cells, u32 count, Counter* out) {
  const std::scoped_lock lock(core->mutex);
  for (u32 i = 0; i < count; ++i) out[i] = core->target.pipeline().counters[cells[i]];
}

void rd_write_counters(Core* core, u32 first, u32 count, u64 packets, u64 bytes) {
  const std::scoped_lock lock(core->mutex);
  std::fill_n(core->target.pipeline().counters + first, count, Counter{packets, bytes});
}

// `buckets` is the committed one and the peak one, or null.
void rd_set_meter(Core* core, u32 cell, const Bucket* buckets) {
  const std::scoped_lock lock(core->mutex);
  auto& meters = core->target.pipeline().meters;
  meters.erase(cell);
  if (buckets != nullptr) meters.try_emplace(cell, buckets[0], buckets[1]);
}

void rd_watch_digests(Core* core, int event) {
  const std::scoped_lock lock(core->mutex);
  core->target.pipeline().digest_event = event;
}

u32 rd_take_digest(Core* core, u64* out) {
  const std::scoped_lock lock(core->mutex);
  const std::vector<u64> sample = core->target.pipeline().take_digest();
  std::ranges::copy(sample, out);
  return static_cast<u32>(sample.size());
}

// The virtual clock.

void rd_receive(Core* core, i64 at_ns, u32 port, const u8* frame, u32 size) {
  const std::scoped_lock lock(core->mutex);
  Packet::Ptr packet = core->target.make_packet(size);
  std::memcpy(packet->frame.data, frame, size);
  core->target.receive(at_ns, port, std::move(packet));
}

void rd_advance(Core* core, i64 until_ns) {
  const std::scoped_lock lock(core->mutex);
  core->target.advance(until_ns);
}

const u8* rd_take_sent(Core* core, Departure* out) {
  const std::scoped_lock lock(core->mutex);
  core->taken = core->target.take_sent(kNever);
  if (!core->taken) return nullptr;
  const Packet& packet = *core->taken;
  *out = {packet.frame.port, packet.start_ns, packet.end_ns, packet.frame.size};
  return packet.frame.data;
}

// The real clock.

const char* rd_attach(Core* core, u32 port, int socket, u32 slot_bytes, u32 slots) {
  return attempt([&] {
    auto interface = std::make_unique<Interface>(port, socket, slot_bytes, slots);
    const std::scoped_lock lock(core->mutex);
    core->pump.attach(port, std::move(interface));
  });
}

void rd_detach(Core* core, u32 port) {
  const std::scoped_lock lock(core->mutex);
  core->pump.attach(port, nullptr);
}

void rd_close_replaced(Core* core) {
  Pump::Interfaces replaced;  // outlives the lock
  const std::scoped_lock lock(core->mutex);
  replaced = core->pump.take_replaced();
}

void rd_read_losses(Core* core, u32 port, Losses* out) {
  const std::scoped_lock lock(core->mutex);
  *out = core->pump.losses(port);
}

void rd_use_virtual_clock(Core* core, i64 latency_ns) { core->pump.use_virtual_clock(latency_ns); }

void rd_run(Core* core, int stop) { core->pump.run(stop); }

void rd_read_stats(Core* core, Stats* out) {
  const std::scoped_lock lock(core->mutex);
  *out = core->pump.stats();
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace rdswitch
