// Public header. Thread is what a program can do from a packet thread or a timer thread. Each
// function that takes a table is one external transaction (XTXN): other threads may run before and
// after it, but never during it. An index past the end of a table throws.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "triode/emu_core/fabric/multicast.hpp"
#include "triode/packet_threads/tables.hpp"
#include "triode/packet_threads/xtxn.hpp"

namespace triode {

class ThreadContext;
struct OutgoingFrame;

// A number to show beside an event of the trace.
struct TraceNote {
  std::string_view key;
  std::uint64_t value;
};

class Thread : Pinned {
  // Excludes an argument from template deduction, so that it converts implicitly.
  template <class T>
  using As = std::type_identity_t<T>;

 public:
  // Under `fast` timing a packet's thread takes no time, so this stays at the packet's arrival.
  [[nodiscard]] Time now() const { return fixed_time_ ? *fixed_time_ : read_clock(); }

  // New frames. Those of a packet thread leave after its packet, and those of a timer thread at
  // once. Each counts against the budget of XTXNs. A port that the switch lacks throws.

  [[nodiscard]] FramePool& frames() const { return frames_; }
  void emit(Destination destination, Frame frame);
  void emit(Destination destination, Bytes frame) { emit(destination, frames().frame(frame)); }
  // Emits the datagram to each recipient. A live switch builds consecutive datagrams of one size
  // once, and hands them to the kernel as one frame for each recipient.
  void multicast(std::span<const Recipient> recipients, const MulticastDatagram& datagram);

  // Schedules the frame to leave at `time`, which is at most a day away. It bypasses the reorder
  // engine, and leaves even if the thread later throws. Returns false if 64 MiB of frames wait
  // already.
  [[nodiscard]] bool emit_at(Time time, Destination destination, Frame frame);

  // The bytes that wait for the `rate` of a port's emulated link, with the rest of the frame that
  // is leaving. A port with no rate has none. It is one XTXN.
  ByteSize queue_depth(Port port);

  // Shared memory.

  template <class T>
  T read(const SharedArray<T>& array, std::size_t index) {
    return begin_xtxn("read", array.store(), index, sizeof(T)).at(index);
  }

  // The same XTXN, which returns only one member of the record.
  template <class T, class Member>
  Member read(const SharedArray<T>& array, std::size_t index, Member T::* member) {
    return begin_xtxn("read", array.store(), index, sizeof(T)).at(index).*member;
  }

  template <class T>
  void write(const SharedArray<T>& array, std::size_t index, const As<T>& value) {
    begin_xtxn("write", array.store(), index, sizeof(T)).update(index, [&](T& old) {
      old = value;
    });
  }

  // Tests and changes one record, and returns what `change` returns. `change` can make no XTXN.
  template <class T, std::invocable<T&> Change>
  auto update(const SharedArray<T>& array, std::size_t index, Change&& change) {
    auto& store = begin_xtxn("update", array.store(), index, sizeof(T));
    const AtomicSection atomic{*this};
    return store.update(index, std::forward<Change>(change));
  }

  // Returns the value before. Integers wrap around.
  template <std::integral T>
  T fetch_add(const SharedArray<T>& array, std::size_t index, As<T> amount) {
    return begin_xtxn("fetch_add", array.store(), index, sizeof(T)).update(index, adding(amount));
  }

  // Asynchronous: the thread goes on. Only its own later XTXNs on that table wait for this one.
  template <std::integral T>
  void add(const SharedArray<T>& array, std::size_t index, As<T> amount) {
    if (--credit_ >= 0) {
      array.store().update(index, adding(amount));
      return;
    }
    static_cast<void>(array.store().at(index));  // throws now, in this thread, for a bad index
    post({"add", &array.store(), index, sizeof(T)},
         [array, index, amount] { array.store().update(index, adding(amount)); });
  }

  // Asynchronous too.
  void count(const Counter& counter, std::uint64_t amount = 1) { add(counter.cell_, 0, amount); }

  template <class T>
  void clear(const SharedArray<T>& array) {
    begin_xtxn("clear", array.store(), 0, array.store().size().bytes).clear();
  }

  // Hash tables. All that take a key set its entry's REF flag, except peek().

  template <class Key, class Value>
  std::optional<Value> look_up(const HashTable<Key, Value>& table, const As<Key>& key) {
    const Value* value = begin_xtxn("look_up", table, key).find(key);
    return value != nullptr ? std::optional<Value>{*value} : std::nullopt;
  }

  template <class Key, class Value>
  std::optional<Value> peek(const HashTable<Key, Value>& table, const As<Key>& key) {
    return begin_xtxn("peek", table, key).peek(key);
  }

  // Replaces any older value. Returns false if the table is full.
  template <class Key, class Value>
  bool insert(const HashTable<Key, Value>& table, const As<Key>& key, const As<Value>& value) {
    Value* stored = begin_xtxn("insert", table, key).find_or_insert(key);
    if (stored != nullptr) *stored = value;
    return stored != nullptr;
  }

  // Changes the key's value, which starts as Value{}. Returns false if the table is full.
  template <class Key, class Value, std::invocable<Value&> Change>
  bool update(const HashTable<Key, Value>& table, const As<Key>& key, Change&& change) {
    static_assert(std::is_void_v<std::invoke_result_t<Change, Value&>>,
                  "a hash table's update returns whether there was room; capture your result");
    Value* stored = begin_xtxn("update", table, key).find_or_insert(key);
    const AtomicSection atomic{*this};
    if (stored != nullptr) std::forward<Change>(change)(*stored);
    return stored != nullptr;
  }

  // Returns the value before, which starts as zero, or nothing if the table is full.
  template <class Key, std::integral Value>
  std::optional<Value> fetch_add(const HashTable<Key, Value>& table, const As<Key>& key,
                                 As<Value> amount) {
    Value* stored = begin_xtxn("fetch_add", table, key).find_or_insert(key);
    return stored != nullptr ? std::optional{adding(amount)(*stored)} : std::nullopt;
  }

  template <class Key, class Value>
  bool erase(const HashTable<Key, Value>& table, const As<Key>& key) {
    return begin_xtxn("erase", table, key).erase(key);
  }

  template <class Key, class Value>
  void clear(const HashTable<Key, Value>& table) {
    begin_xtxn("clear", table.store(), 0, table.store().size().bytes).clear();
  }

  // For sweeps: the slot's entry, if it has one. An entry keeps its slot for life.
  template <class Key, class Value>
  auto entry_at(const HashTable<Key, Value>& table, std::size_t slot) {
    return begin_xtxn("entry_at", table.store(), slot, sizeof(Key) + sizeof(Value)).entry_at(slot);
  }

  // For sweeps: clears the slot's REF flag or, if it was clear, erases and returns its entry.
  template <class Key, class Value>
  auto age(const HashTable<Key, Value>& table, std::size_t slot) {
    return begin_xtxn("age", table.store(), slot, sizeof(Key) + sizeof(Value)).age(slot);
  }

  // Vectors of 32-bit values.

  void add_vector(const SumTable& sums, std::size_t row, const Payload& values) {
    begin_xtxn("add_vector", sums.store(), row, values.size()).add(row, values, frames_);
  }
  // Reads the first `count` sums of a row, and clears it.
  SumTable::Total take_vector(const SumTable& sums, std::size_t row, std::size_t count);
  void clear_vector(const SumTable& sums, std::size_t row);

  // Kept payloads. An entry that was never stored is empty.

  template <class Label>
  void store(const PayloadTable<Label>& table, std::size_t index,
             PayloadTable<Label>::Entry entry) {
    begin_xtxn("store", table.store(), index, sizeof(Label)).store(index, std::move(entry));
  }

  template <class Label>
  auto read(const PayloadTable<Label>& table, std::size_t index) {
    return begin_xtxn("read", table.store(), index, sizeof(Label)).at(index);
  }

  // The thread itself.

  // Calls `visit` with each slot's index, and counts once against the budget of XTXNs. On a timer
  // thread each visit has budgets of its own, and its local memory ends with it.
  void scan(const Table& table, const std::function<void(std::size_t slot)>& visit) {
    scan(0, table.capacity(), 1, visit);
  }

  // Takes `count` values, each T{}, from the thread's local memory, until the thread ends.
  template <class T = std::uint8_t>
    requires std::is_trivially_copyable_v<T> && (alignof(T) <= alignof(std::max_align_t))
  std::span<T> local(std::size_t count) {
    auto* values = static_cast<T*>(take_local(count, sizeof(T), alignof(T)));
    std::uninitialized_value_construct_n(values, count);
    return {values, count};
  }

  // Occupies the thread's processing engine, under `chip` timing. At most 10^9 cycles a call.
  void charge(Cycles cycles);

  // These two write a line to the switch's log, and mark the trace.
  void log(std::string_view text) const;
  void warn(std::string_view text) const;

  // A span of the trace, which any thread may end. `id` tells spans of one name apart.
  void begin_span(std::string_view name, std::uint64_t id) const {
    if (is_traced_) trace_span(true, name, id, {});
  }
  void end_span(std::string_view name, std::uint64_t id,
                std::initializer_list<TraceNote> notes = {}) const {
    if (is_traced_) trace_span(false, name, id, notes);
  }

 private:
  friend class Chip;
  friend class PacketThread;
  friend class TimerThreads;

  // Guards the callback of update(). It makes `credit_` very negative, so that a nested XTXN takes
  // the slow path, and is refused there.
  class AtomicSection : Pinned {
   public:
    static constexpr std::int64_t mark = std::numeric_limits<std::int64_t>::min() / 2;

    explicit AtomicSection(Thread& thread)
        : thread_{thread}, credit_{std::exchange(thread.credit_, mark)} {}
    ~AtomicSection() { thread_.credit_ = credit_; }

   private:
    Thread& thread_;
    std::int64_t credit_;
  };

  // A packet thread passes `held`, which collects its emitted frames for the reorder engine.
  explicit Thread(ThreadContext& context, std::vector<OutgoingFrame>* held = nullptr);

  template <std::integral T>
  static auto adding(T amount) {
    return [amount](T& value) {
      using Wrapping = std::make_unsigned_t<T>;
      return std::exchange(
          value, static_cast<T>(static_cast<Wrapping>(value) + static_cast<Wrapping>(amount)));
    };
  }

  // These two count an XTXN against the budget, and return when it is to take effect.
  template <std::derived_from<Store> Kind>
  Kind& begin_xtxn(std::string_view operation, Kind& store, std::size_t address,
                   std::size_t bytes) {
    if (--credit_ < 0) [[unlikely]] {
      await({operation, &store, address, bytes});
    }
    return store;
  }

  template <class Key, class Value>
  auto& begin_xtxn(std::string_view operation, const HashTable<Key, Value>& table, const Key& key) {
    auto& store = table.store();
    if (--credit_ < 0) [[unlikely]] {
      await({operation, &store, store.hash_of(key), sizeof(Key) + sizeof(Value)});
    }
    return store;
  }

  [[nodiscard]] Time read_clock() const;
  void begin_emitting(Destination destination, const Frame& frame);
  void renew_budget();
  void refuse_if_in_update() const;
  void spend_reserve();
  void await(const Xtxn& xtxn);
  void post(const Xtxn& xtxn, std::function<void()> effect);
  void scan(std::size_t first, std::size_t end, std::size_t stride,
            const std::function<void(std::size_t slot)>& visit);
  [[nodiscard]] std::size_t local_left() const {
    return local_size_ - std::min(local_size_, head_size_ + local_taken_);
  }
  void require_local(std::size_t bytes) const;
  void* take_local(std::size_t count, std::size_t size, std::size_t alignment);
  void trace_span(bool begins, std::string_view name, std::uint64_t id,
                  std::initializer_list<TraceNote> notes) const;

  ThreadContext& context_;
  FramePool& frames_;
  std::vector<OutgoingFrame>* held_;
  // The remaining budget of XTXNs. Normally it is all in `credit_`. If XTXNs are timed or traced it
  // is all in `reserve_`, which sends each down the slow path. So the fast path has one test for
  // budget, timing and tracing together.
  std::int64_t credit_ = 0;
  std::int64_t reserve_ = 0;
  std::size_t local_size_;
  std::size_t head_size_ = 0;
  std::size_t local_taken_ = 0;
  std::optional<Time> fixed_time_;
  bool is_traced_;
};

}  // namespace triode
