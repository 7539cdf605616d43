#include "triode/emu_core/net/frame.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

constexpr std::size_t min_aligned_size = 1024;

struct SizeClass {
  std::size_t index;
  std::size_t capacity;
};

// Capacities are 64, 80, 96, 112, 128, 160, ...: four to a doubling, so little is wasted.
constexpr SizeClass size_class(std::size_t size) {
  if (size <= 64) return {.index = 0, .capacity = 64};
  const auto step_bits = static_cast<std::size_t>(std::bit_width(size - 1)) - 3;
  const std::size_t steps = ((size - 1) >> step_bits) + 1;
  return {.index = (4 * (step_bits - 4)) + steps - 4, .capacity = steps << step_bits};
}

void require_within(std::size_t offset, std::size_t size, std::size_t limit) {
  if (offset > limit || size > limit - offset) throw_past_end_of_frame();
}

void require_frame_size(std::size_t size) {
  if (size > max_frame_size) throw std::length_error{"a frame holds at most 262,144 bytes"};
}

}  // namespace

void throw_past_end_of_frame() { throw std::out_of_range{"access past the end of a frame"}; }

Payload Payload::length_only(std::size_t size) {
  require_frame_size(size);
  Payload payload;
  payload.size_ = static_cast<std::uint32_t>(size);
  return payload;
}

Bytes Payload::zeros(std::size_t size) {
  static constexpr std::array<std::uint8_t, max_frame_size> all_zeros{};
  return {all_zeros.data(), size};
}

void Payload::throw_shared() { throw std::logic_error{"only a payload's sole owner may fill it"}; }

void Frame::pull_up(std::size_t size) {
  require_within(0, size, max_headers);
  const std::size_t have = parts_->headers_size;
  const std::size_t moved = std::min(size - std::min(size, have), payload().size());
  std::ranges::copy(payload().bytes().first(moved),
                    MutableBytes{parts_->headers}.subspan(have).begin());
  parts_->payload = payload().slice(moved, payload().size() - moved);
  parts_->headers_size += moved;
}

std::array<Bytes, 3> Frame::pieces(std::size_t offset, std::size_t size) const {
  require_within(offset, size, this->size());
  std::array parts{headers(), payload().bytes(), trailer()};
  for (Bytes& part : parts) {
    const std::size_t skipped = std::min(offset, part.size());
    part = part.subspan(skipped, std::min(size, part.size() - skipped));
    offset -= skipped;
    size -= part.size();
  }
  return parts;
}

void Frame::gather(std::size_t offset, MutableBytes into) const {
  require_within(offset, into.size(), size());
  const std::size_t in_headers = headers().size();
  if (offset == 0 && into.size() > in_headers && into.size() - in_headers <= payload().size()) {
    // A thread's head, of which there is one for every packet.
    std::memcpy(into.data(), headers().data(), in_headers);
    std::memcpy(&into[in_headers], payload().bytes().data(), into.size() - in_headers);
    return;
  }
  for (const Bytes part : {headers(), payload().bytes(), trailer()}) {
    const std::size_t skipped = std::min(offset, part.size());
    const std::size_t count = std::min(into.size(), part.size() - skipped);
    if (count > 0) std::memmove(into.data(), &part[skipped], count);
    offset -= skipped;
    into = into.subspan(count);
  }
}

Checksum Frame::add_to(Checksum checksum, std::size_t offset, std::size_t size) const {
  for (const Bytes piece : pieces(offset, size)) checksum.add(piece);
  return checksum;
}

Payload Frame::gathered(std::size_t offset, std::size_t size) const {
  require_within(offset, size, this->size());
  Payload copy = parts_->pool->payload(size);
  read(offset, copy.bytes_to_fill());
  return copy;
}

Bytes Frame::read_start(MutableBytes into) const {
  into = into.first(std::min(into.size(), size()));
  read(0, into);
  return into;
}

std::vector<std::uint8_t> Frame::to_vector() const {
  std::vector<std::uint8_t> bytes(size());
  read(0, bytes);
  return bytes;
}

Frame Frame::copy() const {
  Frame duplicate = parts_->pool->frame(headers(), payload(), trailer());
  duplicate.marks() = marks();
  return duplicate;
}

void Frame::Recycle::operator()(Parts* parts) const noexcept {
  parts->next_free = std::exchange(parts->pool->free_parts_, parts);
  parts->payload = {};
}

Payload FramePool::payload(std::size_t size) {
  static_assert(size_class(max_frame_size).index + 1 == size_classes);
  require_frame_size(size);
  const auto [index, capacity] = size_class(size);
  // Vectors are added faster if their payload starts on a cache line.
  const std::size_t slack = capacity >= min_aligned_size ? Frame::cache_line : 0;
  Payload::Buffer*& free_list = free_buffers_[index];
  if (free_list == nullptr) {
    buffers_.push_back(
        {.bytes = std::vector<std::uint8_t>(capacity + slack), .free_list = &free_list});
    free_list = &buffers_.back();
  }
  Payload fresh;
  fresh.buffer_ = std::exchange(free_list, free_list->next_free);
  fresh.buffer_->owners = 1;
  fresh.size_ = static_cast<std::uint32_t>(size);
  if (slack != 0)
    fresh.offset_ = static_cast<std::uint32_t>(
        slack - (std::bit_cast<std::uintptr_t>(fresh.buffer_->bytes.data()) % slack));
  return fresh;
}

Payload FramePool::payload(Bytes bytes) {
  Payload fresh = payload(bytes.size());
  copy_bytes(fresh.bytes_to_fill(), bytes);
  return fresh;
}

std::size_t FramePool::bytes_allocated() const {
  std::size_t total = pages_.size() * sizeof(decltype(pages_)::value_type);
  for (const Payload::Buffer& buffer : buffers_) total += sizeof buffer + buffer.bytes.size();
  return total;
}

void FramePool::throw_too_large() {
  throw std::length_error{
      "a frame holds at most 262,144 bytes, its headers 256, and its trailer 64"};
}

void FramePool::add_page() {
  for (Frame::Parts& fresh : pages_.emplace_back()) {
    fresh.pool = this;
    fresh.next_free = std::exchange(free_parts_, &fresh);
  }
}

}  // namespace triode
