// Public header. Ethernet frames, and the pool that allocates them.
//
// A frame is headers, a payload and a trailer, any of which may be empty. Copies own their headers
// and trailer, and share the payload. Where one part ends means nothing on the wire.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/net/checksum.hpp"
#include "triode/emu_core/pinned.hpp"

namespace triode {

inline constexpr std::size_t max_frame_size = 262'144;

class FramePool;

// Out of line, so that access to a frame stays small enough to inline.
[[noreturn]] void throw_past_end_of_frame();

// A reference-counted buffer from a pool, or only a length with no bytes. It must stay on its
// pool's OS thread.
class Payload {
 public:
  Payload() = default;
  Payload(const Payload& other) noexcept
      : buffer_{other.buffer_}, offset_{other.offset_}, size_{other.size_} {
    if (buffer_ != nullptr) ++buffer_->owners;
  }
  Payload(Payload&& other) noexcept
      : buffer_{std::exchange(other.buffer_, nullptr)},
        offset_{other.offset_},
        size_{std::exchange(other.size_, 0)} {}
  Payload& operator=(Payload other) noexcept {
    std::swap(buffer_, other.buffer_);
    offset_ = other.offset_;
    size_ = other.size_;
    return *this;
  }
  ~Payload() {
    if (buffer_ != nullptr && --buffer_->owners == 0) {
      buffer_->next_free = std::exchange(*buffer_->free_list, buffer_);
    }
  }

  // A payload that takes no memory, and reads as zeros.
  static Payload length_only(std::size_t size);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_length_only() const { return buffer_ == nullptr; }
  [[nodiscard]] Bytes bytes() const {
    return is_length_only() ? zeros(size_) : Bytes{buffer_->bytes}.subspan(offset_, size_);
  }
  [[nodiscard]] bool can_be_filled() const { return buffer_ != nullptr && buffer_->owners == 1; }
  // For filling a new payload, before it is shared.
  [[nodiscard]] MutableBytes bytes_to_fill() {
    if (!can_be_filled()) throw_shared();
    return MutableBytes{buffer_->bytes}.subspan(offset_, size_);
  }
  [[nodiscard]] Payload slice(std::size_t offset, std::size_t size) const {
    if (offset > size_ || size > size_ - offset) throw_past_end_of_frame();
    Payload part = *this;
    part.offset_ += static_cast<std::uint32_t>(offset);
    part.size_ = static_cast<std::uint32_t>(size);
    return part;
  }

 private:
  friend class FramePool;

  struct Buffer {
    std::vector<std::uint8_t> bytes;
    Buffer** free_list = nullptr;
    Buffer* next_free = nullptr;
    std::uint32_t owners = 0;
  };

  static Bytes zeros(std::size_t size);
  [[noreturn]] static void throw_shared();

  Buffer* buffer_ = nullptr;
  std::uint32_t offset_ = 0;
  std::uint32_t size_ = 0;
};

// The metadata that ports need about a frame.
struct FrameMarks {
  // The bytes that a capture's snap length cut from the end.
  std::uint32_t bytes_cut = 0;
  // The switch left the UDP checksum for the egress port to finish.
  bool checksum_unfinished = false;
  // Egress may merge this datagram with others of the same size and headers, for the kernel to
  // segment again (UDP GSO).
  bool joinable = false;
  // In merged TCP, the most payload that a segment may have; otherwise zero.
  std::uint16_t segment_size = 0;
};

class Frame {
 public:
  static constexpr std::size_t max_headers = 256;
  static constexpr std::size_t max_trailer = 64;

  [[nodiscard]] std::size_t size() const {
    return parts_->headers_size + parts_->payload.size() + parts_->trailer_size;
  }
  [[nodiscard]] Bytes headers() const { return {parts_->headers.data(), parts_->headers_size}; }
  [[nodiscard]] const Payload& payload() const { return parts_->payload; }
  [[nodiscard]] Bytes trailer() const { return {parts_->trailer.data(), parts_->trailer_size}; }
  [[nodiscard]] const FrameMarks& marks() const { return parts_->marks; }
  [[nodiscard]] FrameMarks& marks() { return parts_->marks; }

  [[nodiscard]] MutableBytes edit_headers() {
    return {parts_->headers.data(), parts_->headers_size};
  }

  // The frame must then be no larger than max_frame_size.
  void replace_payload(Payload payload) { parts_->payload = std::move(payload); }

  // Moves the start of the payload into the headers, so that the first `size` bytes can be edited.
  void pull_up(std::size_t size);

  // These address the frame as one run of bytes. They throw std::out_of_range past its end.
  [[nodiscard]] std::array<Bytes, 3> pieces(std::size_t offset, std::size_t size) const;
  void read(std::size_t offset, MutableBytes into) const {
    const Bytes run = run_at(offset);
    if (into.empty() || into.size() > run.size()) {
      gather(offset, into);
    } else {
      std::memcpy(into.data(), run.data(), into.size());
    }
  }
  [[nodiscard]] Checksum add_to(Checksum checksum, std::size_t offset, std::size_t size) const;
  // Shares the bytes if they lie within the payload, and copies them otherwise.
  [[nodiscard]] Payload slice(std::size_t offset, std::size_t size) const {
    const std::size_t start = parts_->headers_size;
    const bool is_within =
        offset >= start && size <= payload().size() && offset - start <= payload().size() - size;
    return is_within ? payload().slice(offset - start, size) : gathered(offset, size);
  }

  // Copies as much of the frame's start as fits, and returns the part of `into` that it filled.
  [[nodiscard]] Bytes read_start(MutableBytes into) const;
  // Like read_start(), but copies only as view() does.
  [[nodiscard]] Bytes view_start(MutableBytes spare) const {
    return view(0, spare.first(std::min(spare.size(), size())));
  }
  // Like read(), but copies to `spare` only if those bytes are not contiguous in the frame.
  [[nodiscard]] Bytes view(std::size_t offset, MutableBytes spare) const {
    const Bytes run = run_at(offset);
    if (run.size() >= spare.size()) return run.first(spare.size());
    gather(offset, spare);
    return spare;
  }
  [[nodiscard]] std::vector<std::uint8_t> to_vector() const;
  [[nodiscard]] Frame copy() const;

  // Prefetches a frame that has waited in a queue, and will soon be read.
  void prefetch() const {
    const Bytes all = bytes_of(std::span<const Parts>{parts_.get(), 1});
    for (std::size_t line = 0; line < 3; ++line) __builtin_prefetch(&all[line * cache_line]);
  }

 private:
  friend class FramePool;

  static constexpr std::size_t cache_line = 64;

  // Laid out so that headers of the usual size end within the three cache lines that prefetch()
  // fetches.
  struct alignas(cache_line) Parts {
    FramePool* pool = nullptr;
    Parts* next_free = nullptr;
    Payload payload;
    FrameMarks marks;
    std::size_t headers_size = 0;
    std::size_t trailer_size = 0;
    std::array<std::uint8_t, max_trailer> trailer{};
    std::array<std::uint8_t, max_headers> headers{};
  };
  struct Recycle {
    void operator()(Parts* parts) const noexcept;
  };

  explicit Frame(Parts* parts) : parts_{parts} {}

  // The bytes from `offset` to the end of the part (headers, payload or trailer) that it lies in.
  [[nodiscard]] Bytes run_at(std::size_t offset) const {
    if (offset < parts_->headers_size) return headers().subspan(offset);
    offset -= parts_->headers_size;
    if (offset < payload().size()) return payload().bytes().subspan(offset);
    return trailer().subspan(std::min(offset - payload().size(), parts_->trailer_size));
  }
  void gather(std::size_t offset, MutableBytes into) const;
  [[nodiscard]] Payload gathered(std::size_t offset, std::size_t size) const;

  std::unique_ptr<Parts, Recycle> parts_;
};

// Makes frames and payloads, and reuses their memory. It must outlive them all. It grows only as
// far as the queues and tables that hold them allow. Too large a part is a std::length_error.
class FramePool : Pinned {
 public:
  // The payload's bytes are unspecified until they are filled.
  Payload payload(std::size_t size);
  Payload payload(Bytes bytes);
  Frame frame(Bytes headers, Payload payload, Bytes trailer = {}) {
    Frame frame = blank_frame(headers.size(), std::move(payload), trailer);
    if (!headers.empty()) std::memcpy(frame.parts_->headers.data(), headers.data(), headers.size());
    return frame;
  }
  // Its headers are unspecified until they are edited.
  Frame blank_frame(std::size_t headers_size, Payload payload, Bytes trailer = {}) {
    if (headers_size > Frame::max_headers || trailer.size() > Frame::max_trailer ||
        headers_size + payload.size() + trailer.size() > max_frame_size) [[unlikely]] {
      throw_too_large();
    }
    if (free_parts_ == nullptr) add_page();
    Frame::Parts& parts = *std::exchange(free_parts_, free_parts_->next_free);
    parts.payload = std::move(payload);
    parts.marks = {};
    parts.headers_size = headers_size;
    parts.trailer_size = trailer.size();
    if (!trailer.empty()) std::memcpy(parts.trailer.data(), trailer.data(), trailer.size());
    return Frame{&parts};
  }
  Frame frame(Bytes whole) { return blank_frame(0, payload(whole)); }

  // Counts memory that is in use, and memory on the free lists.
  [[nodiscard]] std::size_t bytes_allocated() const;

 private:
  friend class Frame;

  static constexpr std::size_t size_classes = 49;

  [[noreturn]] static void throw_too_large();
  void add_page();

  std::deque<Payload::Buffer> buffers_;
  std::array<Payload::Buffer*, size_classes> free_buffers_{};
  // In pages, so that frames which wait in a long queue lie close together.
  std::deque<std::array<Frame::Parts, 64>> pages_;
  Frame::Parts* free_parts_ = nullptr;
};

}  // namespace triode
