// Public header. Base classes for objects that can be neither copied nor moved.
#pragma once

namespace triode {

// The base of objects that others point to, and which therefore neither copy nor move.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

// The base of classes with virtual functions.
class Interface : public Pinned {
 public:
  virtual ~Interface() = default;
};

}  // namespace triode
