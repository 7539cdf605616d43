#include "triode/packet_threads/thread.hpp"

#include <algorithm>

namespace triode {

void Thread::emit(Destination destination, Frame frame) {
  if (held_ != nullptr) {
    held_->push_back({.destination = destination, .frame = std::move(frame)});
  } else {
    context_.surroundings().egress.send(destination, std::move(frame));
  }
}

void Thread::add_vector(SumTable& sums, std::size_t row, const Payload& values) {
  await(Xtxn::Unit::read_modify_write, values.size());
  sums.add(row, values);
}

SumTable::Total Thread::take_vector(SumTable& sums, std::size_t row, std::size_t count) {
  await(Xtxn::Unit::read_modify_write, count * bytes_per_value);
  return sums.take(row, count, frames());
}

void Thread::clear_vector(SumTable& sums, std::size_t row) {
  await(Xtxn::Unit::shared_memory, 0);
  sums.clear(row);
}

PacketThread::PacketThread(ThreadContext& context, std::vector<Emission>& held, Port port,
                           const Frame& frame, HeadSplit split)
    : Thread{context, &held}, port_{port}, frame_{frame} {
  const std::size_t wanted = frame.size() <= split.unsplit_up_to ? frame.size() : split.head;
  head_ = frame.read_start(MutableBytes{local_memory_}.first(std::min(wanted, max_head)));
}

void PacketThread::read_packet(std::size_t offset, MutableBytes into) {
  await_tail(offset, into.size());
  frame_.read(offset, into);
}

Checksum PacketThread::sum_packet(Checksum start, std::size_t offset, std::size_t size) {
  await_tail(offset, size);
  return frame_.add_to(start, offset, size);
}

void PacketThread::await_tail(std::size_t offset, std::size_t size) {
  const std::size_t end = offset + size;
  if (end > head_.size()) await(Xtxn::Unit::packet_buffer, std::min(size, end - head_.size()));
}

}  // namespace triode
