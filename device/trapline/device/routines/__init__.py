"""How frames reach the recorder: stills by the schedule, a steady film, or a replayed folder."""
