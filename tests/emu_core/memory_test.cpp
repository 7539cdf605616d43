#include <hwy/targets.h>
#include <rapidcheck.h>

#include <bit>
#include <limits>

#include "tests/support/check.hpp"
#include "tests/support/packets.hpp"
#include "triode/emu_core/fabric/bounded_queue.hpp"
#include "triode/emu_core/memory/hash_store.hpp"
#include "triode/emu_core/memory/sum_store.hpp"

namespace triode::test {
namespace {

using Values = std::vector<std::int32_t>;

Octets as_octets(const Payload& payload) {
  return {payload.bytes().begin(), payload.bytes().end()};
}

Octets float_words(const std::vector<float>& values) {
  Values bits(values.size());
  std::ranges::transform(values, bits.begin(),
                         [](float value) { return std::bit_cast<std::int32_t>(value); });
  return words(bits);
}

// At an odd address, as values in a frame are.
Payload unaligned(FramePool& pool, const Octets& bytes) {
  return pool.payload(joined({{0}, bytes})).slice(1, bytes.size());
}

void sums_match_scalar_arithmetic() {
  using Limits = std::numeric_limits<std::int32_t>;
  const std::size_t width = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, 70));
  const auto terms = *rc::gen::container<std::vector<Values>>(
      3, rc::gen::container<Values>(width, rc::gen::arbitrary<std::int32_t>()));
  FramePool pool;
  SumStore integers{ValueType::int32, {.rows = 1, .width = width}};
  SumStore floats{ValueType::float32, {.rows = 1, .width = width}};
  std::vector<std::int64_t> exact(width);
  std::vector<float> rounded(width);
  for (const Values& term : terms) {
    const std::vector<float> as_floats(term.begin(), term.end());
    integers.add(0, unaligned(pool, words(term)), pool);
    floats.add(0, unaligned(pool, float_words(as_floats)), pool);
    for (std::size_t i = 0; i < width; ++i) {
      exact[i] += term[i];
      rounded[i] += as_floats[i];
    }
  }
  Values limited(width);
  std::ranges::transform(exact, limited.begin(), [](std::int64_t sum) {
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(sum, Limits::min(), Limits::max()));
  });
  const SumStore::Total total = integers.take(0, width, pool);
  RC_ASSERT(as_octets(total.values) == words(limited));
  RC_ASSERT(total.saturated == !std::ranges::equal(exact, limited));
  RC_ASSERT(as_octets(floats.take(0, width, pool).values) == float_words(rounded));
}

TEST_CASE("vector sums match scalar arithmetic, on every instruction set that this CPU has") {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    CHECK(rc::check(hwy::TargetName(target), sums_match_scalar_arithmetic));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE(
    "floats of different lengths sum as if padded with zeros, and leave earlier totals alone") {
  FramePool pool;
  SumStore sums{ValueType::float32, {.rows = 1, .width = 4}};
  const Payload first = pool.payload(float_words({1}));
  sums.add(0, first, pool);
  sums.add(0, pool.payload(float_words({2, 3, 4})), pool);
  sums.add(0, pool.payload(float_words({4, 5})), pool);
  const Payload padded = sums.take(0, 4, pool).values;
  sums.add(0, pool.payload(float_words({9, 8, 7})), pool);
  CHECK(as_octets(sums.take(0, 2, pool).values) == float_words({9, 8}));
  CHECK(as_octets(padded) == float_words({7, 8, 4, 0}));
  CHECK(as_octets(first) == float_words({1}));
}

TEST_CASE("taking a row clears it, and lengths alone sum to a length") {
  FramePool pool;
  SumStore sums{ValueType::int32, {.rows = 1, .width = 3}};
  sums.add(0, pool.payload(words({7, 7, 7})), pool);
  sums.take(0, 3, pool);
  sums.add(0, pool.payload(words({1})), pool);
  CHECK(as_octets(sums.take(0, 3, pool).values) == words({1, 0, 0}));

  sums.add(0, Payload::length_only(12), pool);
  const Payload total = sums.take(0, 3, pool).values;
  CHECK(total.is_length_only());
  CHECK(total.size() == 12);
  CHECK_THROWS_AS(sums.add(0, Payload::length_only(16), pool), std::out_of_range);
}

TEST_CASE("a hash table behaves as a bounded map whose idle entries go at the second sweep") {
  CHECK(rc::check([] {
    struct Modelled {
      int value;
      bool referenced;
    };
    HashStore<int, int> table{5};
    std::map<int, Modelled> model;
    for (const auto& [operation, number] :
         *rc::gen::arbitrary<std::vector<std::pair<std::uint8_t, std::uint8_t>>>()) {
      const int key = number % 8;
      if (operation % 4 == 0) {
        RC_ASSERT(table.erase(key) == (model.erase(key) == 1));
      } else if (operation % 4 == 1) {
        for (std::size_t slot = 0; slot < table.capacity(); ++slot) table.age(slot);
        std::erase_if(model, [](const auto& entry) { return !entry.second.referenced; });
        for (auto& entry : model) entry.second.referenced = false;
      } else if (int* value = table.find_or_insert(key)) {
        *value = number;
        model[key] = {.value = number, .referenced = true};
      } else {
        RC_ASSERT(model.size() == 5U && !model.contains(key));
      }
      RC_ASSERT(table.in_use() == model.size() && model.size() <= 5U);
      for (const auto& [known, entry] : model)
        RC_ASSERT(table.peek(known).value_or(-1) == entry.value);
    }
  }));
}

TEST_CASE("a bounded queue refuses what it has no room for") {
  BoundedQueue<int> queue{2};
  CHECK(queue.push(1));
  CHECK(queue.push(2));
  CHECK_FALSE(queue.push(3));
  CHECK(queue.pop() == 1);
  CHECK(queue.push(4));
  CHECK(queue[1] == 4);
}

}  // namespace
}  // namespace triode::test
