intent: {description: Name the message's intent, expected_output: The intent}
refunds: {description: Settle the request for a refund, expected_output: A short reply}
shipping: {description: Answer the question about a delivery, expected_output: A short reply}
billing: {description: Answer the question about a charge, expected_output: A short reply}
reception: {description: Greet the customer or ask what they need, expected_output: A short reply}
