"""How frames are taken: stills by the schedule, a steady film, or a replayed folder."""
