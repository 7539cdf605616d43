// Public header. A program's tables. The Chip makes them, and threads reach them by XTXN. These
// classes are only handles: a copy names the same table.
#pragma once

#include <memory>
#include <utility>

#include "triode/emu_core/memory/array_store.hpp"
#include "triode/emu_core/memory/hash_store.hpp"
#include "triode/emu_core/memory/payload_store.hpp"
#include "triode/emu_core/memory/sum_store.hpp"

namespace triode {

class Table {
 public:
  // With no moves, a handle is never left empty.
  Table(const Table&) = default;
  Table& operator=(const Table&) = default;
  ~Table() = default;

  [[nodiscard]] std::size_t capacity() const { return store_->capacity(); }

 protected:
  explicit Table(std::shared_ptr<Store> store) : store_{std::move(store)} {}

  template <class Kind>
  [[nodiscard]] Kind& store_as() const {
    return static_cast<Kind&>(*store_);
  }

 private:
  friend class Chip;

  std::shared_ptr<Store> store_;
};

// Records in shared memory, each at first T{}. A record is trivially copyable, and at most 64
// bytes. If it has `bool in_use() const`, a sweep of the array sleeps while none is.
template <Record T>
class SharedArray : public Table {
 public:
  // Reads a record from the control plane, for reports. It is no XTXN, so threads must not use it.
  [[nodiscard]] T inspect(std::size_t index) const { return store().at(index); }

 private:
  friend class Chip;
  friend class Thread;

  using Table::Table;
  [[nodiscard]] ArrayStore<T>& store() const { return store_as<ArrayStore<T>>(); }
};

// Each entry has a REF flag: using the entry sets it, and Thread::age clears it. Keys are hashed
// and compared as bytes, so they may have no padding.
template <HashKey Key, Record Value>
class HashTable : public Table {
 public:
  using Entry = HashStore<Key, Value>::Entry;  // has `key` and `value`

 private:
  friend class Chip;
  friend class Thread;

  using Table::Table;
  [[nodiscard]] HashStore<Key, Value>& store() const { return store_as<HashStore<Key, Value>>(); }
};

// Rows of running sums, to which threads add whole vectors of 32-bit values in network byte
// order. Integers are summed in 64 bits, so their total does not depend on the order of its terms.
class SumTable : public Table {
 public:
  using Shape = SumStore::Shape;  // has `rows` and `width`
  using Total = SumStore::Total;  // has `values`, a Payload, and `saturated`

 private:
  friend class Chip;
  friend class Thread;

  using Table::Table;
  [[nodiscard]] SumStore& store() const { return store_as<SumStore>(); }
};

// Payloads that are kept to be sent later, each with a record that says what it is.
template <Record Label>
class PayloadTable : public Table {
 public:
  using Entry = PayloadStore<Label>::Entry;  // has `label` and `payload`

 private:
  friend class Chip;
  friend class Thread;

  using Table::Table;
  [[nodiscard]] PayloadStore<Label>& store() const { return store_as<PayloadStore<Label>>(); }
};

// A number that threads add to, and that reports and metrics show under its name.
class Counter {
 private:
  friend class Chip;
  friend class Thread;

  explicit Counter(const SharedArray<std::uint64_t>& cell) : cell_{cell} {}

  SharedArray<std::uint64_t> cell_;
};

}  // namespace triode
