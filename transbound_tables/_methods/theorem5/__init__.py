"""What the divergences of Theorem 5 share. It may import `Method`, `Problem` and lower folders."""
