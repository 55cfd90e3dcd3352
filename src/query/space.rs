//! What takes the room.
