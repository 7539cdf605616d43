// A FIFO queue with a fixed capacity, which allocates memory only as it fills.
#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstddef>
#include <utility>

namespace triode {

template <class T>
class BoundedQueue {
 public:
  explicit BoundedQueue(std::size_t capacity) : capacity_{capacity} {}

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool full() const { return items_.size() >= capacity_; }
  // Position 0 is the oldest.
  [[nodiscard]] const T& operator[](std::size_t position) const { return items_[position]; }

  [[nodiscard]] T& front() { return items_.front(); }

  // Returns false, and discards the item, if the queue is full.
  [[nodiscard]] bool push(T item) {
    if (full()) return false;
    if (items_.full()) items_.set_capacity(std::min(capacity_, (2 * items_.size()) + 16));
    items_.push_back(std::move(item));
    return true;
  }

  void drop_front() { items_.pop_front(); }
  T pop() {
    T oldest = std::move(front());
    drop_front();
    return oldest;
  }

 private:
  std::size_t capacity_;
  boost::circular_buffer<T> items_;
};

}  // namespace triode
