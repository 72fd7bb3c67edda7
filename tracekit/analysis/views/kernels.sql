-- The kernel launches, with the columns of `events`.

FROM events WHERE kind = 'kernel'
