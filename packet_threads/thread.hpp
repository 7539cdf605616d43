// What a program can do, from a packet thread or a timer thread.
//
// Every function that takes a table, or reaches a packet's tail, is one XTXN. Other threads may
// run before and after it, but never during it.
#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "triode/emu_core/memory/hash_table.hpp"
#include "triode/emu_core/memory/payload_table.hpp"
#include "triode/emu_core/memory/shared_array.hpp"
#include "triode/emu_core/memory/sum_table.hpp"
#include "triode/packet_threads/thread_pool.hpp"

namespace triode {

struct Emission {
  Destination destination;
  Frame frame;
};

class Thread : Pinned {
 public:
  // What the thread emits collects in `held`, if one is given, and otherwise leaves at once.
  explicit Thread(ThreadContext& context, std::vector<Emission>* held = nullptr)
      : context_{context}, held_{held} {}

  [[nodiscard]] Time now() const { return context_.surroundings().clock.now(); }
  [[nodiscard]] FramePool& frames() const { return context_.surroundings().frames; }

  // Sends a new frame. A packet thread's frames keep their packet's place in its flow.
  void emit(Destination destination, Frame frame);

  // Shared memory.

  template <class T>
  T read(const SharedArray<T>& array, std::size_t index) {
    await(Xtxn::Unit::shared_memory, sizeof(T));
    return array.at(index);
  }

  template <class T>
  void write(SharedArray<T>& array, std::size_t index, const std::type_identity_t<T>& value) {
    await(Xtxn::Unit::shared_memory, sizeof(T));
    array.update(index, [&](T& record) { record = value; });
  }

  // Tests and updates one record, and returns what `change` returns. `change` issues no XTXN.
  template <class T, std::invocable<T&> Change>
  auto update(SharedArray<T>& array, std::size_t index, Change&& change) {
    await(Xtxn::Unit::read_modify_write, sizeof(T));
    return array.update(index, std::forward<Change>(change));
  }

  template <std::integral T>
  T fetch_add(SharedArray<T>& array, std::size_t index, std::type_identity_t<T> amount) {
    return update(array, index, [&](T& count) { return std::exchange(count, count + amount); });
  }

  // Asynchronous: the thread does not park.
  template <std::integral T>
  void add(SharedArray<T>& array, std::size_t index, std::type_identity_t<T> amount) const {
    array.update(index, [&](T& count) { count += amount; });
  }

  // Hash tables. Using an entry sets its REF flag; peeking at it does not.

  template <class Key, class Value>
  std::optional<Value> look_up(HashTable<Key, Value>& table, const Key& key) {
    await(Xtxn::Unit::hash_engine, sizeof(Key) + sizeof(Value));
    const Value* value = table.find(key);
    return value != nullptr ? std::optional{*value} : std::nullopt;
  }

  template <class Key, class Value>
  std::optional<Value> peek(const HashTable<Key, Value>& table, const Key& key) {
    await(Xtxn::Unit::hash_engine, sizeof(Key) + sizeof(Value));
    return table.peek(key);
  }

  // Replaces any older value. Returns false if the table is full.
  template <class Key, class Value>
  bool insert(HashTable<Key, Value>& table, const Key& key,
              const std::type_identity_t<Value>& value) {
    await(Xtxn::Unit::hash_engine, sizeof(Key) + sizeof(Value));
    Value* stored = table.find_or_insert(key);
    if (stored != nullptr) *stored = value;
    return stored != nullptr;
  }

  template <class Key, class Value>
  bool erase(HashTable<Key, Value>& table, const Key& key) {
    await(Xtxn::Unit::hash_engine, sizeof(Key));
    return table.erase(key);
  }

  // For sweeps: clears a slot's REF flag or, if it was clear, erases and returns its entry.
  template <class Key, class Value>
  auto age(HashTable<Key, Value>& table, std::size_t slot) {
    await(Xtxn::Unit::hash_engine, sizeof(Key) + sizeof(Value));
    return table.age(slot);
  }

  // Vectors of 32-bit values.

  void add_vector(SumTable& sums, std::size_t row, const Payload& values);
  // Reads a row and clears it.
  SumTable::Total take_vector(SumTable& sums, std::size_t row, std::size_t count);
  void clear_vector(SumTable& sums, std::size_t row);

  // Payloads that are kept to be sent again.

  template <class Label>
  void store(PayloadTable<Label>& table, std::size_t index, PayloadTable<Label>::Entry entry) {
    await(Xtxn::Unit::packet_buffer, sizeof(Label));
    table.store(index, std::move(entry));
  }

  template <class Label>
  auto read(const PayloadTable<Label>& table, std::size_t index) {
    await(Xtxn::Unit::packet_buffer, sizeof(Label));
    return table.at(index);
  }

 protected:
  void await(Xtxn::Unit unit, std::size_t bytes) { context_.await({.unit = unit, .bytes = bytes}); }

 private:
  ThreadContext& context_;
  std::vector<Emission>* held_;
};

// How much of a packet its thread is given. The defaults are Trio's.
struct HeadSplit {
  std::size_t head = 192;
  std::size_t unsplit_up_to = 225;
};

class PacketThread : public Thread {
 public:
  static constexpr std::size_t max_head = 256;

  PacketThread(ThreadContext& context, std::vector<Emission>& held, Port port, const Frame& frame,
               HeadSplit split);

  [[nodiscard]] Port port() const { return port_; }
  [[nodiscard]] std::size_t size() const { return frame_.size(); }
  // The start of the packet, in the thread's local memory.
  [[nodiscard]] Bytes head() const { return head_; }

  // Offsets count from the start of the packet. These need an XTXN only if they pass the head,
  // and throw if they pass the end.
  void read_packet(std::size_t offset, MutableBytes into);
  Checksum sum_packet(Checksum start, std::size_t offset, std::size_t size);

  // Names a part of the packet, for an XTXN or a new frame to take, without reading it.
  [[nodiscard]] Payload part(std::size_t offset, std::size_t size) const {
    return frame_.slice(offset, size);
  }

 private:
  void await_tail(std::size_t offset, std::size_t size);

  Port port_;
  const Frame& frame_;
  std::array<std::uint8_t, max_head> local_memory_{};
  Bytes head_;
};

}  // namespace triode
