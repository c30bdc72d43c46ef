#pragma once

#include <memory>
#include <span>
#include <vector>

namespace lockstep {

/// Values that never change, and that live as long as any view of them does.
template <class T>
class SharedArray : public std::span<const T> {
 public:
  SharedArray() = default;
  SharedArray(std::span<const T> values, std::shared_ptr<const void> owner)
      : std::span<const T>(values), owner_(std::move(owner)) {}
  SharedArray(std::vector<T> values)
      : SharedArray(std::make_shared<const std::vector<T>>(std::move(values))) {}

  /// Makes an array of `count` values. `fill` gets them unset, so that its own threads are the
  /// first to touch their memory.
  template <class Fill>
  static SharedArray make(std::size_t count, Fill fill) {
    const std::shared_ptr<T> owner(std::allocator<T>().allocate(count), [count](T* values) {
      std::allocator<T>().deallocate(values, count);
    });
    fill(std::span(owner.get(), count));
    return {{owner.get(), count}, owner};
  }

  [[nodiscard]] SharedArray slice(std::size_t first, std::size_t count) const {
    return {this->subspan(first, count), owner_};
  }

 private:
  explicit SharedArray(const std::shared_ptr<const std::vector<T>>& owner)
      : SharedArray(*owner, owner) {}

  std::shared_ptr<const void> owner_;
};

}  // namespace lockstep
