// Merges the frames of several captures, earliest first.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <span>

#include "triode/pcap_io/files/capture_reader.hpp"
#include "triode/pcap_io/files/frame_batch.hpp"

namespace triode {

// Each file's frames keep their order, whatever their timestamps. A truncated file ends where it is
// cut, and the others go on.
class MergedCaptures : Pinned {
 public:
  struct Progress {
    std::uint64_t frames = 0;
    std::optional<double> share;  // from 0 to 1, if the files' sizes are known
  };
  using Visit = std::function<void(std::size_t input, const CapturedFrame& frame)>;

  // A path may be "-", for standard input.
  explicit MergedCaptures(std::span<const std::string> paths);

  [[nodiscard]] const CaptureReader& reader(std::size_t input) const {
    return inputs_.at(input).reader;
  }
  [[nodiscard]] std::optional<Time> first_time() const;

  // Visits every frame, and calls `on_progress` now and then. Meanwhile another OS thread reads
  // ahead, unless an input is a pipe, which could block that thread for ever.
  void for_each_frame(const Visit& visit, const std::function<void(Progress)>& on_progress = {});
  // Which files were cut short, and where. Empty if none was.
  [[nodiscard]] const std::string& cuts() const { return cuts_; }

 private:
  struct alignas(false_sharing_distance) Input {
    explicit Input(const std::string& path) : reader{InputStream::open(path)} {}
    [[nodiscard]] Time due() const { return next != nullptr ? next->time : Time::max(); }

    CaptureReader reader;
    const CapturedFrame* next = nullptr;
  };

  // Offers `take` one frame after another, until it returns false or all have been taken.
  template <class Take>
  void merge(const Take& take);
  // Returns the error that stopped it, if any.
  std::exception_ptr fill(FrameBatch& batch);
  void advance(Input& input);
  [[nodiscard]] std::optional<double> share_read() const;

  std::deque<Input> inputs_;
  std::string cuts_;
};

}  // namespace triode
