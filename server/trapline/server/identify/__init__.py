"""What each individual is: the models' answers, and the decisions of people that outrank them."""
