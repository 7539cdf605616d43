// The storage behind a SumTable: rows of running sums, to which threads add whole vectors.
#pragma once

#include <cstdint>
#include <vector>

#include "triode/emu_core/memory/store.hpp"
#include "triode/emu_core/memory/value_type.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Values come and go in network byte order. Integers are summed in 64 bits, so that the total does
// not depend on the order of its terms. A row gets its memory when it is first used. The pool must
// outlive the store.
class SumStore final : public Store {
 public:
  struct Total {
    Payload values;
    bool saturated = false;  // some integer sum was out of range, and was clamped
  };

  struct Shape {
    std::size_t rows;
    std::size_t width;
  };

  SumStore(ValueType type, Shape shape)
      : Store{shape.rows, shape.width * bytes_per_sum(type)},
        type_{type},
        width_{shape.width},
        rows_(shape.rows) {}

  [[nodiscard]] static constexpr std::size_t bytes_per_sum(ValueType type) {
    return type == ValueType::int32 ? sizeof(std::int64_t) : sizeof(float);
  }

  void add(std::size_t row, const Payload& values, FramePool& pool);
  // Returns the first `count` sums and clears the row. If only length-only payloads were added, the
  // total is length-only too.
  Total take(std::size_t row, std::size_t count, FramePool& pool);
  void clear(std::size_t row);

  [[nodiscard]] std::string_view kind() const override { return "sums"; }
  // Shows how many sums a row holds.
  [[nodiscard]] std::optional<DisplaySlot> show_slot(std::size_t slot) const override;

 private:
  struct Row {
    Payload floats;  // in network byte order, so that it becomes the total with no copy
    std::vector<std::int64_t> integers;
    std::size_t filled = 0;  // sums beyond this count as zero, so clearing writes nothing
  };

  void require_width(std::size_t count) const;

  ValueType type_;
  std::size_t width_;
  std::vector<Row> rows_;
};

}  // namespace triode
