// Cancelling work that has no team at hand. These act on the innermost team that this thread belongs to.
#pragma once

namespace jennrich {

class Team;

/// A point at which long work may be cancelled. It costs a reading of the clock.
void checkpoint();

/// Whether a checkpoint could ever throw.
bool is_cancellable();

/// While one exists, this thread's checkpoints are those of `team`.
class CheckpointScope {
 public:
  explicit CheckpointScope(Team* team);
  CheckpointScope(const CheckpointScope&) = delete;
  ~CheckpointScope();

 private:
  Team* outer_;
};

/// For a change that must not be left half made: while one exists, checkpoints do nothing.
struct Uninterrupted : CheckpointScope {
  Uninterrupted() : CheckpointScope(nullptr) {}
};

}  // namespace jennrich
